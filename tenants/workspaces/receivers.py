"""Turn the core's signals into the audit log and mail."""

from typing import Any

from django.dispatch import receiver

from tenants import signals
from tenants.models import Membership, Move, Tenant
from tenants.moves.signals import move_ended
from tenants.moves.wording import journey
from tenants.web.links import workspace_url
from tenants.workspaces.audit import record
from tenants.workspaces.invitations import ask_for_proof
from tenants.workspaces.mail import tell_other_members, tell_owners
from tenants.workspaces.plans import close_outdated_request


@receiver(signals.tenant_changed)
def audit(tenant: Tenant, action: str, summary: str, by: Any, **kwargs: Any) -> None:
    record(tenant, action, summary, by=by)
    if action == "member.confirmed":
        confirmed = tenant.memberships.filter(awaits_proof=False).values("email")
        tenant.invitations.filter(email__in=confirmed).delete()


@receiver(signals.owners_notified)
def mail_owners(
    tenant: Tenant, subject: str, text: str, topic: str, everyone: bool, **kwargs: Any
) -> None:
    if topic:
        text += f"\n\n{workspace_url(f'workspace:{topic}', tenant=tenant)}"
    tell_owners(tenant, subject, text)
    if everyone:
        tell_other_members(tenant, subject, text)


@receiver(signals.proof_needed)
def offer_proof(membership: Membership, **kwargs: Any) -> str:
    return ask_for_proof(membership)


@receiver(move_ended)
def report_plan_change(move: Move, **kwargs: Any) -> None:
    old, new = move.from_tier.capitalize(), move.to_tier.capitalize()
    arrived = move.phase == Move.Phase.DONE
    if arrived:
        close_outdated_request(move.tenant)
        subject, text = f"now on {new}", f"Moved from {journey(move)}"
    else:
        subject, text = f"still on {old}", f"The move to {new} ended early, and nothing was lost"
    record(move.tenant, f"plan.move_{move.phase}", text)
    # The operator moving a tenant between pools of one region is nothing to mail its owners about.
    alike = old == new and move.source.region == move.target.region
    if not alike or move.tenant.memberships.filter(user=move.requested_by_id).exists():
        link = workspace_url("workspace:plan", tenant=move.tenant)
        tell_owners(move.tenant, subject, f"{text}. {move.problem}\n\n{link}\n")
