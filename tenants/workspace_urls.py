"""A workspace's own settings pages. Include them in FREEHOLD["WORKSPACE_URLCONF"]."""

from django.apps import apps
from django.urls import URLPattern, URLResolver, include, path

from tenants.workspaces.pages import (
    audit,
    backups,
    domain,
    general,
    lifecycle,
    members,
    plan,
    tokens,
)

app_name = "workspace"
urlpatterns: list[URLPattern | URLResolver] = [
    path("", general.general, name="general"),
    path("leave/", members.leave, name="leave"),
    path("members/", members.members, name="members"),
    path("members/<int:pk>/", members.member, name="member"),
    path("members/<int:pk>/remove/", members.remove, name="member_remove"),
    path("members/<int:pk>/transfer/", members.transfer, name="member_transfer"),
    path("invitations/<int:pk>/resend/", members.resend, name="invitation_resend"),
    path("invitations/<int:pk>/revoke/", members.revoke, name="invitation_revoke"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", tokens.revoke, name="token_revoke"),
    path("plan/", plan.plan, name="plan"),
    path("plan/to/<slug:name>/", plan.preview, name="plan_preview"),
    path("plan/withdraw/", plan.withdraw, name="plan_withdraw"),
    path("plan/moves/<int:pk>/", plan.progress, name="move_progress"),
    path("plan/moves/<int:pk>/cancel/", plan.cancel, name="move_cancel"),
    path("domain/", domain.domain, name="domain"),
    path("domain/verify/", domain.verify, name="domain_verify"),
    path("domain/remove/", domain.remove, name="domain_remove"),
    path("audit/", audit.audit, name="audit"),
    path("backups/", backups.backups, name="backups"),
    path("backups/now/", backups.back_up_now, name="backup_now"),
    path("export/", lifecycle.export, name="export"),
    path("export/<int:pk>/", lifecycle.download, name="export_download"),
    path("delete/", lifecycle.delete, name="delete"),
    path("delete/cancel/", lifecycle.keep, name="delete_cancel"),
]
if apps.is_installed("tenants.operations"):
    urlpatterns.append(path("", include("tenants.operations.urls")))
