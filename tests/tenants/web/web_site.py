"""The tutorial's site, with names that the workspace of web_views.py also uses."""

from django.contrib.auth.views import LoginView
from django.http import HttpResponse, HttpResponseNotFound
from django.urls import include, path
from django.views.decorators.cache import cache_page
from shelf.urls import urlpatterns as site


def page(request, **kwargs):
    return HttpResponse("the site")


def handler404(request, exception):
    return HttpResponseNotFound("the site's own 404")


urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="admin/login.html"), name="login"),
    path("site-shared/", page, name="shared"),
    path("site-both/", include(([path("", page, name="page")], "both"))),
    path("cached/", cache_page(60)(page)),
    *site,
    path("<path:anything>/anything/", page),
]
