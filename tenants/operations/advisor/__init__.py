"""Find tenants that are in the wrong place, and say where they should be and at what cost."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from tenants.errors import Refused
from tenants.models import Move, Route
from tenants.moves.actions import start_move
from tenants.operations.advisor import rules
from tenants.operations.advisor.rules import recent_loads
from tenants.operations.cost.estimates import Estimate
from tenants.operations.models import Finding

Kind = Finding.Kind
_LOAD_RULES = {
    Kind.DOMINANT: rules.dominant_tenants,
    Kind.HOT_PARTITION: rules.hot_partitions,
    Kind.FULL_ACCOUNT: rules.full_accounts,
}
# The kinds that can change within minutes.
URGENT = list(_LOAD_RULES)
KEPT = timedelta(days=30)


def review_load() -> None:
    recent = recent_loads()
    for kind, rule in _LOAD_RULES.items():
        _settle(kind, rule(recent))


def review_size_and_idleness() -> None:
    _settle(Kind.LARGE_PARTITION, rules.large_partitions())
    _settle(Kind.IDLE, rules.idle_capacity())
    Finding.objects.filter(ended__lt=timezone.now() - KEPT).delete()


def follow(finding: Finding, *, by: object = None) -> Move:
    """Start the move that a finding recommends. Raises Refused."""
    still_there = Route.objects.filter(tenant=finding.tenant_id, source=finding.placement).exists()
    if finding.ended or not finding.tier or not still_there:
        raise Refused("This advice no longer holds.")
    return start_move(finding.tenant, finding.tier, by=by)


def _settle(kind: Kind, found: Iterable[rules.Advice]) -> None:
    """Raise the findings that are new, refresh those that hold, and end the rest."""
    holding = [_note(kind, advice) for advice in found]
    Finding.objects.filter(kind=kind, ended=None).exclude(pk__in=holding).update(
        ended=timezone.now()
    )


def _note(kind: Kind, advice: rules.Advice) -> int:
    placement, evidence, tier, remedy = advice
    estimate = Estimate(placement)
    cost = estimate.here()
    if tier:
        home = tier.model.description
        remedy = f"Move it to {tier.label}, where it gets {home[0].lower()}{home[1:]}."
    finding, _ = Finding.objects.update_or_create(
        kind=kind,
        placement=placement.pk,
        ended=None,
        defaults={
            "tenant_id": placement.tenant_id,
            "evidence": evidence,
            "advice": remedy,
            "tier": tier.name if tier else "",
            "cost_now": cost,
            "cost_after": estimate.on(tier) if tier else cost,
        },
    )
    return finding.pk
