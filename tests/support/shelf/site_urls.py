"""The tutorial's site, and the console."""

from django.urls import include, path
from shelf.urls import urlpatterns as site

urlpatterns = [path("console/", include("tenants.operations.console.urls")), *site]
