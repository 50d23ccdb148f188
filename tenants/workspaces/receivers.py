from typing import Any

from django.contrib.auth.signals import user_logged_out
from django.db.models import F
from django.dispatch import receiver

from tenants.lifecycle.erasure import deletion_blocked
from tenants.models import Move, Tenant
from tenants.models.members import Profile
from tenants.moves.signals import move_ended
from tenants.web.links import workspace_url
from tenants.workspaces import members, plans  # noqa: F401 (they declare a quota and settings)
from tenants.workspaces.audit import record
from tenants.workspaces.mail import tell_owners


@receiver(user_logged_out)
def end_visits(user: Any, **kwargs: Any) -> None:
    if user is not None:
        Profile.objects.get_or_create(user=user)
        Profile.objects.filter(user=user).update(sign_outs=F("sign_outs") + 1)


@receiver(deletion_blocked)
def report_blocked_deletion(tenant: Tenant, problem: str, **kwargs: Any) -> None:
    tell_owners(tenant, "not deleted yet", f"Nothing has been removed. {problem}")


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
