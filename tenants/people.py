"""The active tenant's members, as an application sees them."""

from dataclasses import dataclass
from functools import lru_cache

from django.core.exceptions import PermissionDenied

from tenants.catalog import async_safe
from tenants.context import current_scope, current_tenant
from tenants.models import Membership, Role


@dataclass(frozen=True)
class Member:
    # Store this to name the person in a document. It never changes within a workspace.
    email: str
    name: str
    role: Role
    # Where to write to them today.
    contact: str
    # The membership's id. Pass this to a task, whose arguments wait in the catalog.
    id: int = 0

    @staticmethod
    def of(membership: Membership) -> "Member":
        user = membership.user
        name = user.get_full_name() if hasattr(user, "get_full_name") else ""
        own = "" if membership.awaits_proof else getattr(user, user.get_email_field_name(), "")
        contact = own or membership.email
        return _member(membership.email, name or contact, membership.role, contact, membership.pk)

    def require(self, role: Role) -> None:
        if self.role < role:
            raise PermissionDenied(f"This needs the {role.label} role. Ask a workspace admin.")


# A page may ask who is reading it on every row.
@lru_cache(maxsize=1024)
def _member(email: str, name: str, role: int, contact: str, id: int) -> Member:
    return Member(email, name, Role(role), contact, id)


def current_member() -> Member:
    """Return who is making this request. Tasks and commands have nobody, and get an error."""
    return Member.of(current_membership())


def current_membership() -> Membership:
    if (membership := current_scope().membership) is None:
        raise PermissionDenied("Nobody is signed in to this workspace.")
    return membership


@async_safe
def members() -> list[Member]:
    """Return everyone in the active tenant, by name. This is one catalog statement."""
    rows = Membership.objects.filter(tenant=current_tenant()).select_related("user")
    return sorted(map(Member.of, rows), key=lambda member: member.name.casefold())
