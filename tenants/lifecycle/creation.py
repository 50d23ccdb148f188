"""Create a tenant, with its owner and its first placement."""

import time
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator
from django.db import IntegrityError, transaction
from django.utils import timezone

from storage_backends import Unavailable, arbiter
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import create_slots
from tenants.accounts import accounts, email_of, update_profile
from tenants.background import Again, upkeep_task
from tenants.errors import Refused
from tenants.events import announce
from tenants.indexes import declared_indexes
from tenants.lifecycle.deeds import deed_of
from tenants.models import Membership, Placement, Role, Route, Tenant
from tenants.provisioning import allocate, connect, is_instant, provision
from tenants.provisioning.roster import enrol
from tenants.tiers import get_tier

# Seconds for which new storage may refuse calls, while Azure spreads its role assignments.
PREPARATION_TIMEOUT = 600


def create_tenant(slug: str, *, owner: Any, **options: Any) -> Tenant:
    """Create a tenant as register_tenant() does, and wait until it can be used."""
    tenant = register_tenant(slug, owner=owner, **options)
    deadline = time.monotonic() + (
        0 if is_instant(tenant.placements.get()) else PREPARATION_TIMEOUT
    )
    while True:
        try:
            if prepare_tenant(tenant):
                return tenant
        except Unavailable:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


def register_tenant(
    slug: str,
    *,
    owner: Any,
    name: str = "",
    tier: str | None = None,
    region: str = "",
    key_uri: str = "",
    unlimited: bool = False,
    state: Tenant.State = Tenant.State.PREPARING,
    by_owner: bool = False,
    copy_of: UUID | None = None,
) -> Tenant:
    """Enter a tenant in the catalog. It cannot be used until prepare_tenant() says so.

    The owner is a user, or an email address. For an address, the tenant stays shut until an
    account has proved that the address is its own. Raises Refused, saying why.
    """
    tenant = Tenant(slug=slug, name=name or slug, unlimited=unlimited, state=state)
    try:
        tenant.clean_fields()
        with transaction.atomic():
            tenant.save(force_insert=True)
            member = add_owner(tenant, owner)
            allocate(tenant, get_tier(tier), region=region, key_uri=key_uri, copy_of=copy_of)
            summary = f"Created the workspace, with {member.email} as owner"
            announce(tenant, "workspace.created", summary, by=member.user if by_owner else None)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    except IntegrityError as error:
        raise Refused(f"A workspace already has the address {slug}.") from error
    return tenant


def add_owner(tenant: Tenant, owner: Any) -> Membership:
    """`owner` is as for register_tenant(). Raises Refused."""
    try:
        user = user_for(owner) if isinstance(owner, str) else owner
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    email = email_of(user)
    awaits_proof = isinstance(owner, str) and not accounts().has_proved(user, email)
    return tenant.memberships.create(
        user=user, role=Role.OWNER, email=email, awaits_proof=awaits_proof
    )


def slug_for(tenant: Tenant, wanted: str) -> str:
    """Return the address that a tenant had, or one like it if another has taken that."""
    taken = Tenant.objects.filter(slug=wanted).exclude(pk=tenant.pk).exists()
    return f"{wanted[:31]}-{tenant.pk.hex[:8]}" if taken else wanted


def prepare_tenant(tenant: Tenant) -> bool:
    """Work towards a usable first placement. False means not yet: call again. Safe to repeat."""
    if Route.objects.filter(pk=tenant.pk).exists():
        return True
    placement = tenant.placements.earliest("created")
    if not provision(placement):
        return False
    enrol(placement)
    create_slots(connect(placement), open_at=1, deed=deed_of(tenant))
    # The slots were there already if this catalog has been restored from before they were made.
    if arbiter.is_behind(ResolvedRoute(1, connect(placement))):
        raise arbiter.StaleRoute
    with transaction.atomic():
        Placement.objects.filter(pk=placement.pk).update(recorded=True)
        route = {"source": placement, "indexes": declared_indexes()}
        Route.objects.get_or_create(tenant=tenant, defaults=route)
        preparing = Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.PREPARING)
        if preparing.update(state=Tenant.State.ACTIVE):
            tenant.state = Tenant.State.ACTIVE
    return True


def user_for(email: str) -> Any:
    """Return the user with the best claim to this address, or else a new one with no password."""
    EmailValidator("%(value)r is not an email address.")(email)
    email = email.lower()
    model: Any = get_user_model()
    field, users = model.get_email_field_name(), model._default_manager
    # A database may fold more letters together than lower() does.
    alike = users.filter(**{f"{field}__iexact": email}).order_by("pk")
    if claimants := [user for user in alike if email_of(user) == email]:
        return max(claimants, key=lambda user: accounts().has_proved(user, email))
    if users.filter(**{model.USERNAME_FIELD: email}).exists():
        raise Refused(f"An account with another address is named {email}. Rename it first.")
    user = users.create_user(**{model.USERNAME_FIELD: email, field: email})
    # Only the mailbox or an operator can give this account a password.
    update_profile(user, confirmed_email=email)
    return user


@upkeep_task
def prepare(tenant: Tenant) -> None:
    try:
        if tenant.state == Tenant.State.PREPARING and not prepare_tenant(tenant):
            raise Again(after=2)
    except (Refused, Unavailable) as error:
        Tenant.objects.filter(pk=tenant.pk).update(preparation_problem=str(error))
        raise Again(after=60 if isinstance(error, Refused) else 5) from error


def resume_preparations() -> None:
    """Queue the preparation of tenants whose request or command died before it could."""
    since = timezone.now() - timedelta(seconds=30)
    stuck = Tenant.objects.filter(state=Tenant.State.PREPARING, created__lt=since)
    for tenant in stuck.exclude(pk__in=prepare.busy_tenants()):
        prepare.schedule(tenant, 0)


def confirm_member(member: Membership, user: Any) -> None:
    """Give a membership that awaits proof to the account which is known to hold its address."""
    if email_of(user) != member.email:
        raise Refused(f"That account's address is not {member.email}.")
    try:
        with transaction.atomic():
            Membership.objects.filter(pk=member.pk).update(user=user, awaits_proof=False)
            update_profile(user, confirmed_email=member.email)
            announce(member.tenant, "member.confirmed", f"Confirmed the address {member.email}")
    except IntegrityError as error:
        raise Refused("That account is already a member under another address.") from error
