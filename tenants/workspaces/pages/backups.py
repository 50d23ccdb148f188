"""The owner's page for a workspace's backups."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from storage_backends.exports.vault import with_expiry
from tenants.context import current_tenant
from tenants.errors import Refused
from tenants.lifecycle.backup_restores import request_restore, tier_for_owners
from tenants.lifecycle.backups import back_up, backups_of
from tenants.lifecycle.restores import check_slug
from tenants.models import Operation, Role, Tenant
from tenants.models.tenants import overdue_for_backup
from tenants.ratelimits import RateLimit
from tenants.tiers import get_tier
from tenants.web.links import workspace_url
from tenants.web.permissions import requires
from tenants.workspaces.audit import record
from tenants.workspaces.general import free_slug
from tenants.workspaces.pages.forms import form_for, outcome, refusal_in

# Each backup is kept outside the storage quota, and each restore makes a workspace.
BACKUPS = RateLimit("backups", 5, 24 * 3600)
RESTORES = RateLimit("restores", 5, 24 * 3600)


class RestoreForm(forms.Form):
    backup = forms.CharField(error_messages={"required": "Choose a backup."})
    slug = forms.CharField(label="Address of the new workspace", max_length=40)
    with_members = forms.BooleanField(
        label="Let this workspace’s members in too, with their present roles", required=False
    )

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"].lower()
        try:
            check_slug(slug)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        return slug


@requires(Role.OWNER)
@require_http_methods(["GET", "HEAD", "POST"])
def backups(request: HttpRequest) -> HttpResponse:
    tenant, user = current_tenant(), request.user
    form = form_for(request, RestoreForm, initial={"slug": free_slug(f"{tenant.slug} restored")})
    if form.is_valid():
        with refusal_in(form):
            new_tier = tier_for_owners(tenant)
            if not tenant.unlimited:
                RESTORES.spend(str(user.pk))
            owner = tenant.memberships.get(user=user.pk)
            request_restore(owner, **form.cleaned_data, tier=new_tier, by=user)
            return redirect("workspace:backups")
    tier = get_tier(tenant.route.source.tier)
    context = {
        "form": form,
        "tier": tier,
        "new_tier": get_tier(None),
        "backups": with_expiry(backups_of(tenant), tier.backup_retention),
    }
    return render(request, "tenants/lifecycle/backups.html", context | _status(tenant))


@requires(Role.OWNER)
@require_POST
def back_up_now(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant()
    with outcome(request):
        if not tenant.unlimited:
            BACKUPS.spend(tenant.pk.hex)
        back_up.enqueue(tenant)
        record(tenant, "backup.requested", "Asked for a backup", by=request.user)
    return redirect("workspace:backups")


def _status(tenant: Tenant) -> dict[str, Any]:
    restore = tenant.operations.filter(kind=Operation.Kind.COPY).first()
    copy = None
    if restore and restore.ended and not restore.problem:
        copy = Tenant.objects.filter(slug=restore.checkpoint["slug"]).first()
    return {
        "tenant": tenant,
        "overdue": Tenant.objects.filter(overdue_for_backup(), pk=tenant.pk).exists(),
        "backing_up": tenant.jobs.filter(task=back_up.name, failed=None).exists(),
        "restore": restore,
        "copy_url": workspace_url(tenant=copy) if copy else "",
    }
