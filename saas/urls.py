"""The site outside any workspace."""

from django.urls import include, path

from saas.front import front

urlpatterns = [
    path("accounts/", include("saas.accounts.urls")),
    path("console/", include("tenants.operations.console.urls")),
    path("", front, name="front"),
    path("", include("tenants.urls")),
]
