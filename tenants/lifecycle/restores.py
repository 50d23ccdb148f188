"""Make a new tenant from an archive. It gets its address only once it is whole."""

import secrets
import time
from collections.abc import Iterable
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from storage_backends.exports.restore import Checked, checked
from tenants.background import Again, upkeep_task
from tenants.background.queue import heartbeat
from tenants.conf import Lifecycle
from tenants.errors import Refused
from tenants.events import announce
from tenants.indexes import declared_marks
from tenants.lifecycle.creation import prepare_tenant, register_tenant, slug_for
from tenants.lifecycle.declarations import finish_deletions
from tenants.lifecycle.deeds import amend
from tenants.lifecycle.erasure import erase, erase_now
from tenants.models import Membership, Operation, Tenant
from tenants.routes import CatalogRoutes
from tenants.tiers import get_tier


def restore_tenant(
    archive: IO[bytes], slug: str, *, owner: str, tier: str | None = None, unlimited: bool = False
) -> tuple[Tenant, Checked]:
    """Restore for the user with this address, who is created if new and is the only member.

    Raises Refused or InvalidArchive having written nothing, or Unavailable having undone it.
    """
    try:
        EmailValidator()(owner)
    except ValidationError as error:
        raise Refused(f"{owner!r} is not an email address.") from error
    check_slug(slug)
    get_tier(tier)
    # Imports every document class, so that each record is checked and indexed.
    declared_marks()
    with checked(archive, Lifecycle.get().restore_limit) as content:
        options: dict[str, Any] = {
            "name": content.header.name,
            "tier": tier,
            "unlimited": unlimited,
        }
        return restore_content(content, slug, owner=owner, **options), content


def restore_content(
    content: Checked,
    slug: str,
    *,
    members: Iterable[Membership] = (),
    requires_second_factor: bool = False,
    **options: Any,
) -> Tenant:
    """Fill a new tenant, which gets a copy of each membership. Options are register_tenant()'s."""
    with transaction.atomic():
        throwaway = f"restoring-{secrets.token_hex(8)}"
        tenant = register_tenant(throwaway, state=Tenant.State.RESTORING, **options)
        _restoring(tenant).update(requires_second_factor=requires_second_factor)
        _admit(tenant, members)
        tenant.operations.create(kind=Operation.Kind.RESTORE, by_command=True)
        cleanup = abandon.hold(tenant)
    try:
        with heartbeat(cleanup):
            while not prepare_tenant(tenant):
                time.sleep(1)
            content.write_to(CatalogRoutes(tenant.pk).read())
            _open(tenant, slug, content)
    except BaseException:
        if _restoring(tenant).exists():
            amend(tenant, lambda deed: deed.but(delete_after=timezone.now()))
            _restoring(tenant).update(delete_after=timezone.now())
        erase_now(tenant)
        raise
    cleanup.delete()
    return tenant


def check_slug(slug: str) -> None:
    """Raise Refused unless a new tenant may have this address."""
    try:
        Tenant(slug=slug, name=slug).full_clean(exclude=["name"], validate_constraints=False)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error


@upkeep_task
def abandon(tenant: Tenant) -> None:
    """Have a tenant deleted, unless its restore has been finished."""
    if not _restoring(tenant).exists():
        return
    # Only the store can tell: this catalog may be from before the restore ended, or had a route.
    if not prepare_tenant(tenant):
        raise Again(after=2)
    now = timezone.now()
    deed = amend(tenant, lambda deed: deed.but(delete_after=now) if deed.restoring else deed)
    with transaction.atomic():
        if deed is None or deed.restoring:
            _restoring(tenant).update(delete_after=now)
            erase.enqueue(tenant)
        elif _restoring(tenant).update(
            state=Tenant.State.ACTIVE,
            slug=slug_for(tenant, deed.slug),
            delete_after=deed.delete_after,
        ):
            tenant.operations.filter(kind=Operation.Kind.RESTORE).delete()


def _restoring(tenant: Tenant) -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.RESTORING)


def _admit(tenant: Tenant, members: Iterable[Membership]) -> None:
    owner = tenant.memberships.get()
    for each in members:
        # Documents name a person by the address under which they joined, so that is kept.
        joined = {"email": each.email, "awaits_proof": each.awaits_proof}
        if tenant.memberships.filter(email=each.email).exclude(user=each.user).exists():
            continue
        if each.user == owner.user:
            tenant.memberships.filter(pk=owner.pk).update(**joined)
        else:
            tenant.memberships.create(user=each.user, role=each.role, **joined)


def _open(tenant: Tenant, slug: str, content: Checked) -> None:
    restoring = _restoring(tenant).filter(delete_after=None)
    deed = amend(
        tenant, lambda deed: deed if deed.delete_after else deed.but(restoring=False, slug=slug)
    )
    try:
        with transaction.atomic():
            whole = deed is not None and not deed.restoring
            if not (whole and restoring.update(state=Tenant.State.ACTIVE, slug=slug)):
                raise Refused("The restore stalled for so long that it was given up. Try again.")
            tenant.operations.all().delete()
            if content.rebuild.has_deletions:
                finish_deletions.enqueue(tenant)
            summary = f"Restored the content of {content.header.exported:%-d %B %Y}"
            announce(tenant, "workspace.restored", summary)
    except IntegrityError as error:
        raise Refused(f"Another workspace took the address {slug} meanwhile.") from error
    tenant.state, tenant.slug = Tenant.State.ACTIVE, slug
