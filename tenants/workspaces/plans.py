"""Plan changes: an owner asks, the billing hook or an operator decides, and a move follows."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from pydantic import ImportString

from tenants.conf import Section
from tenants.errors import Refused
from tenants.exclusion import lock_idle
from tenants.models import Membership, Move, Placement, Role, Tenant
from tenants.moves.actions import start_move
from tenants.people import Member
from tenants.provisioning import check_choice
from tenants.ratelimits import RateLimit
from tenants.tiers import Tier
from tenants.web.links import workspace_url
from tenants.workspaces.audit import record
from tenants.workspaces.mail import send, tell_owners
from tenants.workspaces.models import PlanRequest

REQUESTS = RateLimit("plan changes", 30, 3600)


def ask_operator(plan_request: PlanRequest) -> bool:
    """The default billing hook: leave the request for the operator."""
    conf = PlanSettings.get()
    if conf.operator_email:
        subject = f"{plan_request.tenant.slug} asks for the {plan_request.tier} plan"
        send(conf.operator_email, subject, "Approve or decline it in the console.")
    return False


def approve_at_once(plan_request: PlanRequest) -> bool:
    """A billing hook for a site on which plans cost nothing."""
    return True


class PlanSettings(Section):
    # Given each new PlanRequest: True approves it, False leaves it pending, Refused declines it.
    billing_hook: ImportString[Callable[[PlanRequest], bool]] = ask_operator
    # Who is told that a plan request is waiting.
    operator_email: str = ""


def request_plan(
    tier: Tier, *, by: Membership, region: str = "", key_uri: str = "", confirmed: bool = False
) -> PlanRequest:
    """Return the request, approved or pending. Raises Refused, saying why."""
    Member.of(by).require(Role.OWNER)
    tenant = by.tenant
    region, key_uri = check_choice(tier, region, key_uri)
    with transaction.atomic():
        now = lock_idle(tenant).source
        key_uri = key_uri or (now.key_uri if tier.customer_key else "")
        if (now.tier, now.region, now.key_uri) == (tier.name, region, key_uri):
            raise Refused(f"This workspace is already on {tier.label}.")
        if (lost := losses(now, tier, region)) and not confirmed:
            raise Refused(f"{' '.join(lost)} Confirm this to go on.")
        if pending_request(tenant):
            raise Refused("A plan change is already waiting for approval. Withdraw it first.")
        if not tenant.unlimited:
            REQUESTS.spend(tenant.pk.hex)
        asked = tenant.plan_requests.create(
            tier=tier.name, region=region, key_uri=key_uri, requested_by=by.user
        )
        record(tenant, "plan.requested", f"Asked for the {tier.label} plan", by=by.user)
    try:
        if PlanSettings.get().billing_hook(asked):
            _start(asked, by=None)
    except Refused as refusal:
        _decline(asked, by=None, note=str(refusal))
        raise
    return asked


def losses(placement: Placement, tier: Tier, region: str) -> list[str]:
    """Return what a tenant would give up by leaving its placement for this tier and region."""
    lost = []
    if placement.region and placement.region != region:
        lost.append(f"Your data will leave the region {placement.region}.")
    if placement.key_uri and not tier.customer_key:
        lost.append("Your data will no longer be encrypted with your own key.")
    return lost


def pending_request(tenant: Tenant) -> PlanRequest | None:
    return tenant.plan_requests.filter(state=PlanRequest.State.PENDING).first()


def approve(plan_request: PlanRequest, *, by: Any = None) -> None:
    """Start the move. If it cannot start, this raises Refused and the request stays pending."""
    close_outdated_request(plan_request.tenant)
    _start(plan_request, by=by)
    _tell(plan_request, "approved", "The move has begun. The workspace stays in use throughout.")


def decline(plan_request: PlanRequest, *, by: Any = None, note: str = "") -> None:
    """Raises Refused if it is no longer pending. The owners are shown the note."""
    _decline(plan_request, by=by, note=note)
    _tell(plan_request, "declined", note or "The workspace stays on its present plan.")


def close_outdated_request(tenant: Tenant) -> None:
    """Settle a pending request that a change of plan, region or key has overtaken."""
    if not (asked := pending_request(tenant)):
        return
    since = tenant.moves.filter(phase=Move.Phase.DONE, ended__gt=asked.requested)
    alike = since.filter(
        from_tier=F("to_tier"),
        source__region=F("target__region"),
        source__key_uri=F("target__key_uri"),
    )
    if not (move := since.exclude(pk__in=alike).first()):
        return
    now = (move.to_tier, move.target.region, move.target.key_uri)
    with suppress(Refused), transaction.atomic():
        if now == (asked.tier, asked.region, asked.key_uri):
            _decide(asked, PlanRequest.State.APPROVED, by=None)
        else:
            note = f"The workspace has since moved to {move.to_tier.capitalize()}."
            _decline(asked, by=None, note=note)


@transaction.atomic
def withdraw(plan_request: PlanRequest, *, by: Any) -> None:
    _decide(plan_request, PlanRequest.State.WITHDRAWN, by=by)


@transaction.atomic
def _start(asked: PlanRequest, *, by: Any) -> None:
    _decide(asked, PlanRequest.State.APPROVED, by=by)
    start_move(
        asked.tenant,
        asked.tier,
        by=asked.requested_by,
        region=asked.region,
        key_uri=asked.key_uri,
    )
    asked.refresh_from_db()


@transaction.atomic
def _decline(asked: PlanRequest, *, by: Any, note: str) -> None:
    _decide(asked, PlanRequest.State.DECLINED, by=by, note=note)


def _decide(asked: PlanRequest, state: PlanRequest.State, *, by: Any, note: str = "") -> None:
    pending = PlanRequest.objects.filter(pk=asked.pk, state=PlanRequest.State.PENDING)
    if not pending.update(state=state, note=note, decided=timezone.now()):
        raise Refused("This request has already been decided or withdrawn, or a move overtook it.")
    summary = f"The request for the {asked.tier.capitalize()} plan was {state}"
    record(asked.tenant, f"plan.{state}", f"{summary}: {note}" if note else summary, by=by)


def _tell(asked: PlanRequest, verdict: str, text: str) -> None:
    link = workspace_url("workspace:plan", tenant=asked.tenant)
    subject = f"the change to {asked.tier.capitalize()} was {verdict}"
    tell_owners(asked.tenant, subject, f"{text}\n\n{link}\n")
