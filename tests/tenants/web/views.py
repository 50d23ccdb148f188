"""The real workspace URLconf, and a view that says who is calling."""

from django.http import HttpResponse
from django.urls import path

from saas.workspace_urls import urlpatterns as real
from tenants import current_member


def who(request):
    return HttpResponse(current_member().email)


urlpatterns = [path("who/", who), path("api/who", who), *real]
