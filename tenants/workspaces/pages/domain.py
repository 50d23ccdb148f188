"""A workspace's custom domain. Whoever controls it can act as any visitor, so it is for owners."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from tenants.models import Role, Tenant
from tenants.people import current_membership
from tenants.ratelimits import RateLimit
from tenants.web.addresses import is_enabled, site_host
from tenants.web.links import workspace_url
from tenants.web.permissions import requires
from tenants.workspaces.domains import claim_domain, remove_domain, verify_domain
from tenants.workspaces.models import DomainClaim
from tenants.workspaces.pages.forms import form_for, outcome, refusal_in

CHECKS = RateLimit("domain checks", 30, 600)


class DomainForm(forms.Form):
    name = forms.CharField(
        label="Domain",
        max_length=253,
        widget=forms.TextInput({"placeholder": "work.example.com"}),
    )


@requires(Role.OWNER)
def domain(request: HttpRequest) -> HttpResponse:
    tenant = _tenant()
    form = form_for(request, DomainForm)
    if form.is_valid():
        with refusal_in(form, "name"):
            claim_domain(tenant, form.cleaned_data["name"], by=request.user)
            return redirect(workspace_url("workspace:domain"))
    claim = DomainClaim.objects.filter(tenant=tenant).first()
    context = {"form": form, "claim": claim, "target": site_host()}
    return render(request, "tenants/settings/domain.html", context)


@requires(Role.OWNER)
@require_POST
def verify(request: HttpRequest) -> HttpResponse:
    claim = get_object_or_404(DomainClaim, tenant=_tenant())
    with outcome(request, f"{claim.name} now leads to this workspace."):
        CHECKS.spend(claim.tenant_id.hex)
        verify_domain(claim, by=request.user)
    return redirect("workspace:domain")


@requires(Role.OWNER)
@require_POST
def remove(request: HttpRequest) -> HttpResponse:
    remove_domain(_tenant(), by=request.user)
    # This request may have come by the domain that has just stopped working.
    return redirect(workspace_url("workspace:domain"))


def _tenant() -> Tenant:
    if not is_enabled("domain"):
        raise Http404
    return current_membership().tenant
