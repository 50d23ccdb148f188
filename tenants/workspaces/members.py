"""Change who belongs to a tenant, and as what. A tenant always keeps an owner."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction

from tenants.context import current_tenant
from tenants.errors import Refused
from tenants.models import Membership, Role, Tenant
from tenants.models.removal import remove
from tenants.people import Member
from tenants.quotas import Quota
from tenants.workspaces.audit import record

MEMBERS = Quota(
    "members",
    lambda: current_tenant().memberships.count(),
    {"free": 10, "bronze": 50, "silver": 250},
)


def change_role(member: Membership, role: Role, *, by: Membership) -> None:
    with lock_members(by.tenant, member, by):
        require_authority(by, member.role, role)
        if member.role == role:
            return
        _keep_an_owner(member)
        summary = f"Changed {member.email} from {member.get_role_display()} to {role.label}"
        member.role = role
        member.save(update_fields=["role"])
        # Nobody's invitation may give what they could no longer give themselves.
        for invitation in member.invitations.filter(role__gt=role if role >= Role.ADMIN else 0):
            remove(invitation, f"The invitation of {invitation.email}")
        record(by.tenant, "member.role_changed", summary, by=by.user)


@transaction.atomic
def transfer_ownership(member: Membership, *, by: Membership) -> None:
    if member.pk == by.pk:
        raise Refused("Choose someone else to take over.")
    change_role(member, Role.OWNER, by=by)
    change_role(by, Role.ADMIN, by=by)


def remove_member(member: Membership, *, by: Membership) -> None:
    """End a membership, with its tokens and invitations. What the person wrote stays theirs."""
    with lock_members(by.tenant, member, by):
        if member.pk == by.pk:
            _keep_an_owner(member)
            record(by.tenant, "member.left", "Left the workspace", by=by.user)
        else:
            require_authority(by, member.role)
            record(by.tenant, "member.removed", f"Removed {member.email}", by=by.user)
        remove(Membership.objects.get(pk=member.pk), f"The membership of {member.email}")


def require_authority(actor: Membership, *roles: int) -> None:
    """Admins manage people, and only owners manage owners."""
    Member.of(actor).require(Role(max(Role.ADMIN, *roles)))


@contextmanager
def lock_members(tenant: Tenant, *members: Membership) -> Iterator[None]:
    """Lock the tenant and reread these roles, or two owners could each demote the other."""
    with transaction.atomic():
        Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk)
        for member in members:
            role = tenant.memberships.filter(pk=member.pk).values_list("role", flat=True).first()
            if role is None:
                raise PermissionDenied(f"{member.email} is no longer a member.")
            member.role = role
        yield


def _keep_an_owner(leaving: Membership) -> None:
    owners = Membership.objects.filter(tenant=leaving.tenant_id, role=Role.OWNER)
    if leaving.role == Role.OWNER and owners.count() == 1:
        raise Refused("A workspace needs an owner. Make someone else an owner first.")
