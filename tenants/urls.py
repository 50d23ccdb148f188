"""Pages outside any workspace. Include them in ROOT_URLCONF."""

from django.contrib.auth.decorators import login_not_required, login_required
from django.urls import path
from django.views.generic import TemplateView

from tenants.workspaces.pages import site

sign_out = login_required(TemplateView.as_view(template_name="tenants/site/sign_out.html"))

app_name = "tenants"
urlpatterns = [
    path("", site.home, name="home"),
    path("workspaces/", site.workspaces, name="workspaces"),
    path("workspaces/new/", site.new, name="new"),
    path("workspaces/<slug:slug>/leave/", site.leave, name="leave"),
    path("invitations/<key>/", login_not_required(site.invitation), name="invitation"),
    path("preferences/", site.preferences, name="preferences"),
    path("sign-out/", sign_out, name="sign_out"),
]
