"""Change who belongs to a tenant, and as what. A tenant always keeps an owner."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from tenants.context import current_tenant, current_tier
from tenants.errors import QuotaExceeded, Refused
from tenants.models import Membership, Role, Tenant
from tenants.models.removal import remove
from tenants.people import Member
from tenants.quotas import Quota
from tenants.web.links import workspace_url
from tenants.workspaces.audit import record
from tenants.workspaces.mail import tell
from tenants.workspaces.models import Invitation


class MemberQuota(Quota):
    """An open invitation holds a place, so that whoever is invited can join."""

    def note(self) -> str:
        invited = open_invitations(current_tenant()).count()
        return f"including {invited:,} open invitation{pluralize(invited)}" if invited else ""

    def exceeded(self, used: int, adding: int) -> QuotaExceeded:
        if not (note := self.note()):
            return super().exceeded(used, adding)
        return QuotaExceeded(
            f"The {current_tier().label} plan allows {self.limit():,} members and this workspace "
            f"has {self.count():,}, {note}, so {adding:,} more cannot be added. Revoke an "
            "invitation, remove a member, or ask an owner to change the plan."
        )


MEMBERS = MemberQuota(
    "members",
    lambda: current_tenant().memberships.count() + open_invitations(current_tenant()).count(),
    {"free": 10, "bronze": 50, "silver": 250},
)


def open_invitations(tenant: Tenant) -> QuerySet[Invitation]:
    """Return the invitations that could each add a member."""
    unexpired = tenant.invitations.filter(expires__gt=timezone.now())
    return unexpired.exclude(email__in=tenant.memberships.values("email"))


def change_role(member: Membership, role: Role, *, by: Membership) -> list[str]:
    """Return the addresses whose invitations this revoked."""
    with lock_members(by.tenant, member, by):
        require_authority(by, member.role, role)
        if member.role == role:
            return []
        summary = f"Changed {address_of(member)} from {member.get_role_display()} to {role.label}"
        revoked = _set_role(member, role, by)
        record(by.tenant, "member.role_changed", summary, by=by.user)
    if role == Role.OWNER:
        _tell_new_owner(member, by)
    return revoked


def transfer_ownership(member: Membership, *, by: Membership) -> list[str]:
    """Make a member an owner, and `by` an admin. Return what `change_role` does."""
    if member.pk == by.pk:
        raise Refused("Choose someone else to take over.")
    with lock_members(by.tenant, member, by):
        require_authority(by, Role.OWNER)
        _set_role(member, Role.OWNER, by)
        revoked = _set_role(by, Role.ADMIN, by)
        summary = f"Transferred ownership to {address_of(member)}, and became an admin"
        record(by.tenant, "member.ownership_transferred", summary, by=by.user)
    _tell_new_owner(member, by)
    return revoked


def remove_member(member: Membership, *, by: Membership) -> list[str]:
    """End a membership and its tokens. Return the addresses whose invitations went with it.

    What the person wrote stays theirs.
    """
    with lock_members(by.tenant, member, by):
        if member.pk == by.pk:
            _keep_an_owner(member)
            record(by.tenant, "member.left", "Left the workspace", by=by.user)
        else:
            require_authority(by, member.role)
            record(by.tenant, "member.removed", f"Removed {address_of(member)}", by=by.user)
        revoked = _revoke_invitations(member, by, above=0)
        remove(Membership.objects.get(pk=member.pk), f"The membership of {address_of(member)}")
    if member.pk != by.pk:
        text = f"{Member.of(by).name} removed you from {by.tenant.name}."
        tell([member], "you were removed", text)
    return revoked


def address_of(member: Membership) -> str:
    return Member.of(member).contact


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
                raise PermissionDenied(f"{address_of(member)} is no longer a member.")
            member.role = role
        yield


def _set_role(member: Membership, role: Role, by: Membership) -> list[str]:
    if role < Role.OWNER:
        _keep_an_owner(member)
    member.role = role
    member.save(update_fields=["role"])
    # Nobody's invitation may give what they could no longer give themselves.
    return _revoke_invitations(member, by, above=role if role >= Role.ADMIN else 0)


def _revoke_invitations(sender: Membership, by: Membership, *, above: int) -> list[str]:
    invitations = list(sender.invitations.filter(role__gt=above).order_by("email"))
    for each in invitations:
        remove(each, f"The invitation of {each.email}")
        summary = f"Revoked the invitation of {each.email}, which {address_of(sender)} had sent"
        record(by.tenant, "invitation.revoked", summary, by=by.user)
    return [each.email for each in invitations]


def _tell_new_owner(member: Membership, by: Membership) -> None:
    text = f"{Member.of(by).name} made you an owner of {by.tenant.name}."
    tell([member], "you are now an owner", f"{text}\n\n{workspace_url(tenant=by.tenant)}\n")


def _keep_an_owner(leaving: Membership) -> None:
    owners = Membership.objects.filter(tenant=leaving.tenant_id, role=Role.OWNER)
    if leaving.role == Role.OWNER and owners.count() == 1:
        raise Refused("A workspace needs an owner. Make someone else an owner first.")
