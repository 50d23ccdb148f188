"""The project's workspace URLconf, and a view that says who is calling."""

from django.http import HttpResponse
from django.urls import path

from tenants import current_member
from tests.support.shelf.urls import urlpatterns as real


def who(request):
    return HttpResponse(current_member().email)


urlpatterns = [path("who/", who), path("api/who", who), *real]
