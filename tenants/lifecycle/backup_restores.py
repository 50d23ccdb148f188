"""Restore a backup as a new tenant: in a command's own process, or on a worker for a page."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from storage_backends.errors import InvalidArchive
from storage_backends.exports.restore import checked
from storage_backends.exports.vault import Backup, Vault
from tenants.accounts import accounts
from tenants.background import upkeep_task
from tenants.errors import Refused
from tenants.events import announce, notify_owners
from tenants.indexes import declared_marks
from tenants.lifecycle.creation import user_for
from tenants.lifecycle.restores import check_slug, restore_content
from tenants.models import Membership, Operation, Role, Tenant
from tenants.provisioning import regions_of
from tenants.provisioning.vaults import vaults_of
from tenants.tiers import get_tier
from tenants.web.links import workspace_url

OUTCOME_SHOWN_FOR = timedelta(days=1)


@dataclass(frozen=True)
class FoundBackup:
    vault: Vault
    backup: Backup


def find_backup(vaults: Iterable[Vault], id: str = "") -> FoundBackup:
    """Return the backup with this id, or else the newest. Raises Refused."""
    found = [FoundBackup(v, each) for v in vaults for each in v.backups() if id in ("", each.id)]
    if not found:
        raise Refused(f"There is no backup {id}. It may have expired." if id else "No backups.")
    return max(found, key=lambda each: each.backup.taken)


def restore_backup(
    found: FoundBackup,
    slug: str,
    *,
    owner: Any = None,
    with_members: bool = False,
    tier: str | None = None,
    unlimited: bool = False,
) -> Tenant:
    """Restore onto the original's tier or another, in its region and under its customer's key.

    `owner` is a user or an address, by default an owner of the original. Raises Refused or
    InvalidArchive, or Unavailable, leaving nothing behind.
    """
    backup = found.backup
    check_slug(slug)
    original = Tenant.objects.filter(pk=backup.tenant).first()
    home = original.route.source if original and hasattr(original, "route") else backup
    # Whoever has been removed since the backup stays out, if the catalog still knows.
    current = list(original.memberships.select_related("user").order_by("pk")) if original else []
    guarded = original if original and current else backup
    declared_marks()
    with (
        found.vault.archive(backup) as archive,
        checked(archive, sys.maxsize, files=found.vault.files, lost=backup.lost) as content,
    ):
        members = current or _members_in(backup, with_members, wants_owner=owner is None)
        owners = [member for member in members if member.role == Role.OWNER]
        if not (owner or owners):
            raise Refused("The backup names no owner. Name one.")
        owner = owner or owners[0].user
        return restore_content(
            content,
            slug,
            owner=owner,
            members=[each for each in members if with_members or each.user == owner],
            name=f"{content.header.name[:89]} (restored)",
            tier=tier or home.tier,
            region=home.region if regions_of(get_tier(tier or home.tier)) else "",
            key_uri=home.key_uri,
            copy_of=backup.tenant,
            unlimited=unlimited,
            requires_second_factor=guarded.requires_second_factor,
        )


def tier_for_owners(tenant: Tenant) -> str:
    """Return the tier of an owner's restore: the first, since a paid one is the operator's to give.

    Raises Refused if the copy would leave the workspace's region or key there.
    """
    home, first = tenant.route.source, get_tier(None)
    if home.region not in ("", *regions_of(first)) or (home.key_uri and not first.customer_key):
        raise Refused(
            f"A copy on {first.label} would leave this workspace’s region or encryption key. Ask "
            "the service’s operator to restore it."
        )
    return first.name


def request_restore(
    owner: Membership, backup: str, slug: str, *, with_members: bool, tier: str, by: Any
) -> None:
    """Have a worker restore a backup of the owner's workspace, for that owner. Raises Refused."""
    tenant = owner.tenant
    check_slug(slug)
    taken = find_backup(vaults_of(tenant), backup).backup.taken
    asked = {"backup": backup, "slug": slug, "owner": owner.pk, "members": with_members}
    try:
        with transaction.atomic():
            operation = tenant.operations.create(
                kind=Operation.Kind.COPY, checkpoint=asked | {"tier": tier}
            )
            summary = f"Asked to restore the backup of {taken:%-d %B %Y, %H:%M} UTC as {slug}"
            announce(tenant, "backup.restore_requested", summary, by=by)
            make_copy.enqueue(tenant, operation.pk)
    except IntegrityError as error:
        raise Refused("A backup is already being restored. Wait until it is.") from error


@upkeep_task
def make_copy(tenant: Tenant, operation_id: int) -> None:
    operation = tenant.operations.filter(pk=operation_id, ended=None).first()
    if operation is None:
        return
    asked = operation.checkpoint
    try:
        owner = tenant.memberships.filter(pk=asked["owner"], role=Role.OWNER).first()
        if owner is None:
            raise Refused("The person it was for is no longer an owner.")
        copy = restore_backup(
            find_backup(vaults_of(tenant), asked["backup"]),
            asked["slug"],
            owner=owner.user,
            with_members=asked["members"],
            tier=asked["tier"],
        )
    except Refused as error:
        give_up(tenant, operation_id, str(error))
    except InvalidArchive:
        # Its message may quote a record, which the catalog must not hold.
        give_up(tenant, operation_id, "It is damaged. `tenant restore-backup` says how.")
    else:
        _end(tenant, operation_id)
        text = f"A backup was restored for {owner.email}, as a new workspace:"
        notify_owners(tenant, "backup restored", f"{text}\n\n{workspace_url(tenant=copy)}")


@make_copy.on_failure
def give_up(
    tenant: Tenant, operation_id: int, problem: str = "Storage could not be reached."
) -> None:
    _end(tenant, operation_id, problem)
    notify_owners(tenant, "backup not restored", f"The backup could not be restored. {problem}")


def _end(tenant: Tenant, operation_id: int, problem: str = "") -> None:
    now = timezone.now()
    row = tenant.operations.filter(pk=operation_id)
    row.update(ended=now, expires=now + OUTCOME_SHOWN_FOR, problem=problem)


def _members_in(backup: Backup, everyone: bool, *, wants_owner: bool) -> list[Membership]:
    """Return unsaved memberships for the addresses that are wanted, making accounts as needed."""
    owners = [email for email, role in backup.members.items() if role == Role.OWNER]
    members = []
    for email in backup.members if everyone else owners[:wants_owner]:
        user, role = user_for(email), backup.members[email]
        unproved = not accounts().has_proved(user, email)
        members.append(Membership(user=user, email=email, role=role, awaits_proof=unproved))
    return members
