"""The owner's pages for exporting and deleting a workspace. They work while it is closed."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from tenants.conf import Lifecycle
from tenants.context import current_tenant
from tenants.lifecycle.erasure import cancel_deletion, schedule_deletion, what_blocks_deletion
from tenants.lifecycle.exports import archive_of, latest_export, request_export
from tenants.models import Role
from tenants.ratelimits import RateLimit
from tenants.web.permissions import requires
from tenants.workspaces.audit import record
from tenants.workspaces.pages.forms import outcome

# Each reads the whole workspace, which neighbours on shared storage would feel.
EXPORTS = RateLimit("exports", 10, 3600)

for_owners = requires(Role.OWNER, when_closed=True)


class ConfirmationForm(forms.Form):
    confirmation = forms.CharField(
        widget=forms.TextInput(
            {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
        )
    )

    def clean_confirmation(self) -> None:
        if self.cleaned_data["confirmation"] != (slug := current_tenant().slug):
            raise forms.ValidationError(f"That is not this workspace’s address, {slug}.")


@for_owners
@require_http_methods(["GET", "HEAD", "POST"])
def export(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant()
    if request.method == "POST":
        with outcome(request):
            if not tenant.unlimited:
                EXPORTS.spend(tenant.pk.hex)
            request_export(tenant, by=request.user)
        return redirect("workspace:export")
    return render(request, "tenants/lifecycle/export.html", {"export": latest_export(tenant)})


@for_owners
@require_GET
@never_cache
def download(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    tenant = current_tenant()
    export = latest_export(tenant)
    if export is None or export.pk != pk or export.problem or not export.ended:
        raise Http404
    record(tenant, "export.downloaded", "Downloaded an export", by=request.user)
    name = f"{tenant.slug}-{export.requested:%Y-%m-%d}.tar.gz"
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Length": export.checkpoint["size"],
    }
    return StreamingHttpResponse(archive_of(export), "application/gzip", headers=headers)


@for_owners
@require_http_methods(["GET", "HEAD", "POST"])
def delete(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant()
    form = ConfirmationForm(request.POST if request.method == "POST" else None)
    form.fields["confirmation"].label = f"Type {tenant.slug} to confirm"
    blocker = what_blocks_deletion(tenant)
    if form.is_valid() and not blocker:
        if not tenant.delete_after:
            schedule_deletion(tenant, by=request.user)
        return redirect("workspace:delete")
    due = timezone.now() + timedelta(seconds=Lifecycle.get().deletion_wait)
    context = {
        "tenant": tenant,
        "form": form,
        "due": tenant.delete_after or due,
        "blocker": blocker,
    }
    return render(request, "tenants/lifecycle/delete.html", context)


@for_owners
@require_POST
def keep(request: HttpRequest) -> HttpResponse:
    cancel_deletion(current_tenant(), by=request.user)
    messages.success(request, "The deletion is cancelled.")
    return redirect("workspace:delete")
