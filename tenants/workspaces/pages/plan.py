"""Compare the plans, preview a change, ask for it, and watch the move."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from tenants.context import current_tenant, current_tier
from tenants.errors import Refused
from tenants.models import Placement, Role, Route
from tenants.moves.actions import cancel_move
from tenants.moves.estimates import estimate_move, in_words
from tenants.people import current_membership
from tenants.provisioning import key_instructions, needs_move, regions_of
from tenants.quotas import allowances, registry
from tenants.tiers import Tier, all_tiers
from tenants.web.permissions import requires
from tenants.workspaces import plans
from tenants.workspaces.audit import record
from tenants.workspaces.models import PlanRequest
from tenants.workspaces.pages.forms import form_for, outcome, refusal_in


@requires(Role.ADMIN)
def plan(request: HttpRequest) -> HttpResponse:
    tenant = current_tenant()
    moves = list(tenant.moves.select_related("source", "target", "requested_by")[:20])
    # Read after the moves, so that one which has just ended is never shown beside the old plan.
    placement = Route.objects.select_related("source").get(pk=tenant.pk).source
    move = next((each for each in moves if each.ended is None), None)
    asked = tenant.plan_requests.first()
    waiting = asked is not None and asked.state == PlanRequest.State.PENDING
    context = {
        "placement": placement,
        "tiers": [(tier, regions_of(tier), _limits_on(tier)) for tier in all_tiers()],
        "asked": asked,
        "move": move,
        "moves": [each for each in moves if each.ended],
        "is_owner": current_membership().role >= Role.OWNER,
        "busy": waiting or move,
    }
    return render(request, "tenants/settings/plan.html", context)


def _limits_on(tier: Tier) -> list[tuple[str, int | None]]:
    return [(name, quota.limit_on(tier)) for name, quota in sorted(registry.items())]


class ChangeForm(forms.Form):
    region = forms.ChoiceField()
    key_uri = forms.CharField(label="Your own encryption key", max_length=300)
    confirmed = forms.BooleanField(label="I understand, and want to go on", required=False)

    def __init__(self, *args: Any, tier: Tier, placement: Placement, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        regions = regions_of(tier)
        # What the workspace has now is kept wherever the tier allows it.
        self.initial = {
            "region": placement.region if placement.region in regions else next(iter(regions), ""),
            "key_uri": placement.key_uri if tier.customer_key else "",
        }
        self.losses = plans.losses(placement, tier, self.data.get("region", self.initial["region"]))
        if len(regions) > 1:
            self.fields["region"] = forms.ChoiceField(choices=[(each, each) for each in regions])
        else:
            del self.fields["region"]
        if tier.customer_key:
            self.fields["key_uri"].required = bool(placement.key_uri)
            optional = "" if placement.key_uri else "Optional. "
            self.fields["key_uri"].help_text = optional + key_instructions()
        else:
            del self.fields["key_uri"]


@requires(Role.OWNER)
def preview(request: HttpRequest, name: str) -> HttpResponse:
    tier = next((each for each in all_tiers() if each.name == name), None)
    if tier is None:
        raise Http404
    tenant = current_tenant()
    placement = tenant.route.source
    form = form_for(request, ChangeForm, tier=tier, placement=placement)
    if form.is_valid():
        with refusal_in(form):
            plans.request_plan(tier, by=current_membership(), **form.cleaned_data)
            return redirect("workspace:plan")
    moves = tier == current_tier() or needs_move(placement, tier)
    context = {
        "form": form,
        "tier": tier,
        "placement": placement,
        "allowances": allowances(tier),
        "length": in_words(estimate_move(tenant, tier.name)) if moves else None,
        "at_once": plans.PlanSettings.get().billing_hook is plans.approve_at_once,
    }
    return render(request, "tenants/settings/plan_preview.html", context)


@requires(Role.OWNER)
@require_POST
def withdraw(request: HttpRequest) -> HttpResponse:
    if asked := plans.pending_request(current_tenant()):
        with outcome(request, "The request is withdrawn."):
            plans.withdraw(asked, by=request.user)
    return redirect("workspace:plan")


@requires(Role.ADMIN)
@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    """Answer the poll of a move's progress card."""
    move = get_object_or_404(current_tenant().moves, pk=pk)
    if move.ended:
        return HttpResponseClientRefresh()
    context = {"move": move, "is_owner": current_membership().role >= Role.OWNER}
    return render(request, "tenants/moves/progress.html", context)


@requires(Role.OWNER)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    move = get_object_or_404(current_tenant().moves, pk=pk)
    try:
        cancel_move(move)
    except Refused as error:
        messages.warning(request, str(error))
    else:
        summary = f"Cancelled the move to {move.to_tier.capitalize()}"
        record(move.tenant, "plan.cancelled", summary, by=request.user)
        messages.success(request, "The move was cancelled. The workspace stays where it was.")
    return redirect("workspace:plan")
