"""Back up each tenant that has changed, on its tier's schedule. A backup is a kind of export.

One job does all that writes to a tenant's vault, so no pruning can overtake a backup or a move.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from tempfile import TemporaryFile
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from storage_backends.errors import StorageError, Unavailable
from storage_backends.exports import export, snapshot
from storage_backends.exports.vault import Backup, Vault
from storage_backends.files.names import prefix_of
from tenants.background import STEP, Again, periodic, upkeep_task
from tenants.background.tasks import run_job
from tenants.conf import Lifecycle
from tenants.context import upkeep
from tenants.errors import Refused
from tenants.exclusion import lock_idle
from tenants.lifecycle import exports
from tenants.models import Job, Move, Operation, Placement, Route, Stage, Tenant
from tenants.moves.cleanup import clear_journals
from tenants.moves.signals import move_ended, purge_due
from tenants.provisioning import connect
from tenants.provisioning.vaults import find_vault, open_vault, vaults_of
from tenants.tiers import all_tiers, get_tier

PAGE = 200
# A backup that failed or gave way is tried again after this.
RETRY_AFTER = timedelta(minutes=10)
# How often a tier with no schedule is looked at, in case it has gained one.
UNSCHEDULED = timedelta(days=1)


def backups_of(tenant: Tenant) -> list[Backup]:
    """Return a tenant's backups as its storage has them, newest first. Raises Unavailable."""
    found = {backup.id: backup for vault in vaults_of(tenant) for backup in vault.backups()}
    return sorted(found.values(), key=lambda backup: backup.taken, reverse=True)


def back_up_now(tenant: Tenant) -> None:
    """Do a worker's job in this process, and wait for it. Raises Refused."""
    if tenant.state == Tenant.State.LOST:
        raise Refused("No store holds this workspace. `tenant reconcile` says what to do.")
    began = timezone.now()
    back_up.enqueue(tenant)
    while job := tenant.jobs.filter(task=back_up.name, failed=None).first():
        if job.attempts and job.started and job.started > began:
            raise Refused(f"Workers will try again. {job.cause.splitlines()[0]}")
        if job.lane is not None:
            time.sleep(0.2)
        run_job(job.pk)
    tenant.refresh_from_db()
    if not (tenant.backed_up and tenant.backed_up >= began):
        other = "This workspace is being prepared, moved or exported, or was just now. Try again."
        raise Refused(tenant.backup_problem or other)


@periodic(300)
def schedule_first_backups() -> None:
    """Make each new tenant's first backup due one interval after its creation."""
    new = Tenant.objects.filter(state=Tenant.State.ACTIVE, backup_due=None)
    for tier in all_tiers():
        due = F("created") + (tier.backup_interval or UNSCHEDULED)
        new.filter(route__source__tier=tier.name).update(backup_due=due)


@periodic(10)
def start_backups() -> None:
    """Queue a few of the backups that are due. An unchanged tenant costs one read, and no job."""
    now, deadline = timezone.now(), time.monotonic() + 2 * STEP
    # Those that are failing take no room, so a store that is down holds up no other.
    under_way = Job.objects.filter(task=back_up.name, attempts=0).count()
    room = Lifecycle.get().backups_at_once - under_way
    due = Tenant.objects.filter(state=Tenant.State.ACTIVE, backup_due__lte=now)
    page = due.select_related("route__source").order_by("backup_due")[:PAGE]
    for tenant in page if room > 0 else ():
        if due.filter(pk=tenant.pk).update(backup_due=now + RETRY_AFTER) and _needs_job(tenant):
            back_up.schedule(tenant, 0)
            room -= 1
        if not room or time.monotonic() > deadline:
            break


@upkeep_task
def back_up(tenant: Tenant) -> None:
    """Bring a tenant's vault up to date: where it lies, what it holds, and what has expired."""
    route = Route.objects.filter(pk=tenant.pk).select_related("source").first()
    if route is None or tenant.state != Tenant.State.ACTIVE:
        return
    home, ours = route.source, tenant.operations.filter(kind=Operation.Kind.BACKUP)
    for stopped in ours.exclude(ended=None):
        exports.discard_export.schedule(tenant, 0, stopped.pk)
    vault = open_vault(home)
    if operation := ours.filter(ended=None).first():
        if not _advance(operation, vault):
            return
    else:
        # An old account that is down must not keep the new one from getting a backup.
        with suppress(Unavailable):
            if not all(old.move_to(vault, STEP) for old in vaults_of(tenant, but=home)):
                raise Again
        if not (vault.backups() and _confirm_unchanged(tenant, home)):
            with suppress(Refused), transaction.atomic():
                source = lock_idle(tenant, closing_too=True, after_backup=True).source
                ours.create(tenant=tenant, kind=Operation.Kind.BACKUP, placement=source)
            if ours.filter(ended=None).exists():
                raise Again
            return
    expires = vault.prune(get_tier(home.tier).backup_retention, timezone.now())
    tenant.refresh_from_db(fields=["backup_state"])
    state = (tenant.backup_state or {}) | {"expires": expires and expires.timestamp()}
    _row(tenant).update(backup_state=state)


@back_up.on_failure
def give_up(tenant: Tenant, problem: str = "Storage could not be reached.") -> None:
    _row(tenant).update(backup_problem=problem)
    for operation in tenant.operations.filter(kind=Operation.Kind.BACKUP, ended=None):
        exports.end(operation, problem)
        exports.discard_export.schedule(tenant, 0, operation.pk)


@receiver(move_ended)
def follow_move(move: Move, **kwargs: Any) -> None:
    if move.phase == Move.Phase.DONE:
        _row(move.tenant).exclude(backed_up=None).update(backup_due=timezone.now())
        # The first backup is scheduled afresh, by the new tier's interval.
        _row(move.tenant).filter(backed_up=None).update(backup_due=None)


@receiver(purge_due)
def await_backups(placement: Placement, home: Placement, **kwargs: Any) -> bool:
    """Hold up a purge, which may delete the account, until the backups there have left."""
    apart = placement.stage == Stage.REACHED and placement.files_account != home.files_account
    vault = find_vault(placement) if apart else None
    if not vault or vault.is_empty():
        return True
    back_up.schedule(placement.tenant, 0)
    return False


def _needs_job(tenant: Tenant) -> bool:
    if not hasattr(tenant, "route"):
        return False
    home, now = tenant.route.source, timezone.now()
    with suppress(Refused, StorageError), upkeep(tenant.pk):
        if get_tier(home.tier).backup_interval is None:
            _row(tenant).update(backup_due=now + UNSCHEDULED)
            return False
        if _confirm_unchanged(tenant, home):
            expires = (tenant.backup_state or {}).get("expires")
            return expires is not None and expires <= now.timestamp()
    return True


def _confirm_unchanged(tenant: Tenant, home: Placement) -> bool:
    """Say whether the newest backup is still current, and if it is, record that."""
    now, state = timezone.now(), tenant.backup_state or {}
    unchanged = (
        state.get("sealed") is not None
        and snapshot.is_sealed(connect(home), state["sealed"])
        and state["access"] == _digest(tenant, tenant.name, _members(tenant))
    )
    if unchanged:
        _record(tenant, home, now)
    return unchanged


def _advance(operation: Operation, vault: Vault) -> bool:
    """Take a step, and raise Again if more are needed. False means that the backup was stopped."""
    try:
        state = exports.collect(operation)
        if state.stage == "pack":
            _pack(operation, state, vault)
    except (snapshot.ExportFailed, Unavailable) as error:
        if not Operation.objects.filter(pk=operation.pk, ended=None).exists():
            # It has given way, and is cleared up once this step has stopped writing.
            exports.discard_export.schedule(operation.tenant, 0, operation.pk)
        elif isinstance(error, Unavailable):
            raise
        else:
            give_up(operation.tenant, str(error))
        return False
    if state.stage != "done":
        raise Again
    _finish(operation, state, vault)
    return True


def _pack(operation: Operation, state: exports.StoredExport, vault: Vault) -> None:
    pieces, held, used = exports.pieces_of(operation), set(vault.files.listdir("")[1]), []

    def keep(name: str) -> None:
        used.append(name)
        try:
            if name not in held:
                export.copy_intact(name, pieces.files, vault.files)
        except snapshot.ExportFailed:
            # A workspace that has begun to lose data needs the rest backed up all the more.
            state.lost.append(name)

    with TemporaryFile() as segment:
        export.pack(pieces, state, segment, STEP, keep_apart=keep)
        state.segments.append(vault.add_segment(segment, used))
    if state.stage != "done":
        exports.save(operation, state)


def _finish(operation: Operation, state: exports.StoredExport, vault: Vault) -> None:
    tenant, home, taken = operation.tenant, operation.placement, state.header.exported
    assert home is not None
    members = _members(tenant)
    backup = Backup(
        id=f"{taken:%Y%m%d-%H%M%S}-{state.since}",
        tenant=tenant.pk,
        slug=tenant.slug,
        taken=taken,
        records=state.records,
        files=state.files,
        lost=state.lost,
        segments=state.segments,
        tier=home.tier,
        region=home.region,
        key_uri=home.key_uri,
        requires_second_factor=tenant.requires_second_factor,
        members=members,
    )
    vault.add(backup)
    sealed = snapshot.seal(connect(home), state.spare_term)
    if not sealed:
        clear_journals.schedule(tenant, 0)
    # The name and who has access change without a commit, and are in the backup too.
    seal = {"sealed": state.spare_term, "access": _digest(tenant, state.header.name, members)}
    # A lost file can come back without a commit, so then the next backup is not skipped.
    backup_state = {"lost": len(state.lost)} if state.lost else seal if sealed else {}
    _record(tenant, home, taken, _lack_in(backup), backup_state=backup_state)
    exports.discard(operation)


def _lack_in(backup: Backup) -> str:
    if not backup.lost:
        return ""
    return (
        f"The newest backup lacks {len(backup.lost):,} of {backup.files:,} files, which storage "
        f"has lost or damaged. The first is {prefix_of(backup.lost[0])}-*."
    )


def _record(
    tenant: Tenant, home: Placement, moment: datetime, problem: str = "", **changes: Any
) -> None:
    due = moment + (get_tier(home.tier).backup_interval or UNSCHEDULED)
    _row(tenant).update(backed_up=moment, backup_due=due, backup_problem=problem, **changes)


def _row(tenant: Tenant) -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.ACTIVE)


def _members(tenant: Tenant) -> dict[str, int]:
    return dict(tenant.memberships.order_by("email").values_list("email", "role"))


def _digest(tenant: Tenant, name: str, members: dict[str, int]) -> str:
    return sha256(repr((name, tenant.requires_second_factor, members)).encode()).hexdigest()
