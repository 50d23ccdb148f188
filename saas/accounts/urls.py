from django.urls import include, path

from saas.accounts import views

urlpatterns = [
    path("profile/", views.profile, name="profile"),
    path("2fa/totp/activate/", views.activate_totp),
    path("", include("allauth.urls")),
]
