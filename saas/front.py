"""The front page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from saas.local.logins import LOGINS, PASSWORD
from saas.settings.environment import DEMO
from tenants.workspaces.pages.site import home


@never_cache
def front(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return home(request)
    return render(request, "front.html", {"logins": LOGINS, "password": PASSWORD} if DEMO else {})
