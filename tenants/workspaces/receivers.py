"""Turn the core's signals into the audit log and mail."""

from typing import Any

from django.dispatch import receiver

from tenants import signals
from tenants.models import Membership, Move, Tenant
from tenants.moves.signals import move_ended
from tenants.web.links import workspace_url
from tenants.workspaces.audit import record
from tenants.workspaces.invitations import ask_for_proof
from tenants.workspaces.mail import tell_owners


@receiver(signals.tenant_changed)
def audit(tenant: Tenant, action: str, summary: str, by: Any, **kwargs: Any) -> None:
    record(tenant, action, summary, by=by)
    if action == "member.confirmed":
        confirmed = tenant.memberships.filter(awaits_proof=False).values("email")
        tenant.invitations.filter(email__in=confirmed).delete()


@receiver(signals.owners_notified)
def mail_owners(tenant: Tenant, subject: str, text: str, topic: str, **kwargs: Any) -> None:
    if topic:
        text += f"\n\n{workspace_url(f'workspace:{topic}', tenant=tenant)}"
    tell_owners(tenant, subject, text)


@receiver(signals.proof_needed)
def offer_proof(membership: Membership, **kwargs: Any) -> str:
    return ask_for_proof(membership)


@receiver(move_ended)
def report_plan_change(move: Move, **kwargs: Any) -> None:
    old, new = move.from_tier.capitalize(), move.to_tier.capitalize()
    # The operator moving a tenant between pools is no change of plan.
    if old == new and not move.tenant.memberships.filter(user=move.requested_by_id).exists():
        return
    if move.phase == Move.Phase.DONE:
        subject, text = f"now on {new}", f"Moved from {old} to {new}"
    else:
        subject, text = f"still on {old}", f"The move to {new} ended early, and nothing was lost"
    record(move.tenant, f"plan.move_{move.phase}", text)
    link = workspace_url("workspace:plan", tenant=move.tenant)
    tell_owners(move.tenant, subject, f"{text}. {move.problem}\n\n{link}\n")
