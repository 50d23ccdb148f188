"""The pages on which a workspace's admins issue and revoke valet keys."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tenants.context import current_tenant
from tenants.errors import Refused
from tenants.models import Role
from tenants.operations.valet.keys import MINUTES, collect_key, issue_key, revoke_key
from tenants.people import current_membership
from tenants.web.permissions import requires
from tenants.workspaces.pages.forms import outcome


class KeyForm(forms.Form):
    purpose = forms.CharField(max_length=100, help_text="For the audit log: a nightly report, say.")
    minutes = forms.TypedChoiceField(
        label="Lasts for", choices=[(n, f"{n} minutes") for n in MINUTES], coerce=int, initial=15
    )


@requires(Role.ADMIN)
def valet_keys(request: HttpRequest) -> HttpResponse:
    me = current_membership()
    form = KeyForm(request.POST or None)
    if form.is_valid():
        try:
            key = issue_key(me, **form.cleaned_data)
            return redirect("workspace:valet_key", key.pk)
        except Refused as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "placement": me.tenant.route.source,
        "keys": me.tenant.valet_keys.select_related("placement", "issued_by")[:30],
    }
    return render(request, "tenants/operations/valet_keys.html", context)


@requires(Role.ADMIN)
@never_cache
def valet_key(request: HttpRequest, pk: UUID) -> HttpResponse:
    keys = current_tenant().valet_keys.filter(issued_by=current_membership())
    key = get_object_or_404(keys, pk=pk)
    usable = request.method == "GET" and not key.expired
    context = {"key": key, "url": collect_key(key) if usable else None}
    return render(request, "tenants/operations/valet_key.html", context)


@requires(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    key = get_object_or_404(current_tenant().valet_keys, pk=pk)
    with outcome(request, "The key is being revoked. Azure can take 30 seconds to refuse it."):
        revoke_key(key, by=request.user)
    return redirect("workspace:valet_keys")
