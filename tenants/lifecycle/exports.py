"""Exports: made by workers and kept for download, or made by a command straight into a file."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from storage_backends.errors import PlacementGone, Unavailable
from storage_backends.exports import export, snapshot
from storage_backends.exports.archive import Header
from storage_backends.exports.pieces import Pieces
from storage_backends.files.names import copy_file
from storage_backends.store import Store
from tenants.background import STEP, Again, upkeep_task
from tenants.background.queue import heartbeat
from tenants.background.tasks import run_job
from tenants.conf import Lifecycle
from tenants.events import announce, notify_owners
from tenants.exclusion import lock_idle, lock_route
from tenants.models import Operation, Placement, Tenant
from tenants.moves.cleanup import clear_journals
from tenants.moves.signals import purge_due
from tenants.provisioning import connect
from tenants.routes import CatalogRoutes

# These fields hold records' keys and files' digests. They lie in a piece, which the catalog names.
KEYED = {"cursor", "scanned", "changed", "lost"}


class StoredExport(export.ExportState):
    # The stored pieces which, joined, are the archive.
    segments: list[str] = []
    size: int = 0
    # What snapshot.end() returned.
    spare_term: int = 0
    # The files that a backup could not copy.
    lost: list[str] = []


def request_export(tenant: Tenant, *, by: Any = None) -> Operation:
    """Have workers make an export, which replaces the last one. Raises Refused."""
    with transaction.atomic():
        operation = _begin(tenant, by, by_command=False)
        make_export.enqueue(tenant, operation.pk)
    return operation


def export_to(tenant: Tenant, output: IO[bytes]) -> StoredExport:
    """Write an export in this process. Raises Refused, ExportFailed or Unavailable."""
    # Clean up after a killed command here, since there may be no worker to do it.
    for lapsed in tenant.jobs.filter(task=discard_export.name, due__lte=timezone.now()):
        run_job(lapsed.pk)
    with transaction.atomic():
        operation = _begin(tenant, None, by_command=True)
        cleanup = discard_export.hold(tenant, operation.pk)
    try:
        with heartbeat(cleanup):
            while (state := collect(operation)).is_collecting:
                pass
            export.pack(pieces_of(operation), state, output, float("inf"))
        return state
    finally:
        discard(operation)
        cleanup.delete()


def latest_export(tenant: Tenant) -> Operation | None:
    """Return the export that is being made, has failed or can be downloaded."""
    now = timezone.now()
    exports = tenant.operations.filter(kind=Operation.Kind.EXPORT, by_command=False)
    return (
        exports.exclude(expires__lte=now).exclude(placement__state=Placement.State.PURGED).first()
    )


def archive_of(operation: Operation) -> Iterator[bytes]:
    return pieces_of(operation).chunks(operation.checkpoint["segments"])


@upkeep_task
def make_export(tenant: Tenant, operation_id: int) -> None:
    operation = tenant.operations.filter(pk=operation_id, ended=None).first()
    if operation is None:
        return
    try:
        state = collect(operation)
        if state.stage == "pack":
            _pack(operation, state)
    except snapshot.ExportFailed as error:
        give_up(tenant, operation_id, str(error))
        return
    if state.stage != "done":
        raise Again
    pieces_of(operation).delete(keep=state.segments)
    if end(operation):
        others = tenant.operations.filter(kind=Operation.Kind.EXPORT, pk__lt=operation.pk)
        others.update(expires=timezone.now())
        notify_owners(tenant, "export ready", "The export can be downloaded here:", topic="export")


@make_export.on_failure
def give_up(
    tenant: Tenant, operation_id: int, problem: str = "Storage could not be read. Try again later."
) -> None:
    if operation := tenant.operations.filter(pk=operation_id).first():
        end(operation, problem)


@upkeep_task
def discard_export(tenant: Tenant, operation_id: int) -> None:
    if operation := tenant.operations.filter(pk=operation_id).first():
        discard(operation)
        if operation.kind == Operation.Kind.BACKUP:
            clear_journals.schedule(tenant, 0)


@receiver(purge_due)
def take_exports_along(placement: Placement, home: Placement, **kwargs: Any) -> bool:
    """Copy an archive that can still be downloaded out of a placement that is to be purged."""
    deadline, kept = time.monotonic() + STEP, Operation.objects.filter(expires__gt=timezone.now())
    for operation in kept.filter(placement=placement, kind=Operation.Kind.EXPORT, problem=""):
        old, new = connect(placement).files, connect(home).files
        try:
            for name in set(operation.checkpoint["segments"]).difference(new.listdir("")[1]):
                copy_file(name, old, new)
                if time.monotonic() > deadline:
                    return False
        except (FileNotFoundError, PlacementGone):
            continue
        Operation.objects.filter(pk=operation.pk).update(placement=home)
    return True


def discard(operation: Operation) -> None:
    """Stop an export if it is running, and remove all that it stored."""
    end(operation, "The export was stopped.", lifetime=0)
    if operation.placement and operation.placement.state != Placement.State.PURGED:
        with suppress(PlacementGone):
            pieces_of(operation).delete()
    Operation.objects.filter(pk=operation.pk).delete()


def _begin(tenant: Tenant, by: Any, *, by_command: bool) -> Operation:
    with transaction.atomic():
        route = lock_idle(tenant, closing_too=True)
        announce(tenant, "export.requested", "Asked for an export", by=by)
        return tenant.operations.create(
            kind=Operation.Kind.EXPORT, placement=route.source, by_command=by_command
        )


def collect(operation: Operation) -> StoredExport:
    """Take one step towards the stage "pack"."""
    routes = CatalogRoutes(operation.tenant_id)
    if not operation.checkpoint:
        Store(operation.tenant_id.hex, routes, routes.read()).confirm()
        with transaction.atomic():
            lock_route(operation.tenant_id)
            header = Header(name=operation.tenant.name, exported=timezone.now())
            _record(operation, StoredExport(header=header, since=snapshot.begin(routes)), "")
    state = _load(operation)
    if state.is_collecting:
        export.collect(routes, pieces_of(operation), state, STEP)
        # Stored first, so that no lock waits for the store.
        keyed = _store_keyed(operation, state)
        with transaction.atomic():
            lock_route(operation.tenant_id)
            if state.stage == "pack":
                state.spare_term = _stop_journaling(operation)
            _record(operation, state, keyed)
    return state


def _pack(operation: Operation, state: StoredExport) -> None:
    pieces = pieces_of(operation)
    with TemporaryFile() as segment:
        export.pack(pieces, state, segment, STEP)
        state.size += segment.tell()
        state.segments.append(pieces.save(segment))
    save(operation, state)


def save(operation: Operation, state: StoredExport) -> None:
    """Record a step. Raises Unavailable, which also undoes the transaction's route change."""
    _record(operation, state, "" if state.stage == "done" else _store_keyed(operation, state))


def _store_keyed(operation: Operation, state: StoredExport) -> str:
    return pieces_of(operation).save(BytesIO(state.model_dump_json(include=KEYED).encode()))


def _record(operation: Operation, state: StoredExport, keyed: str) -> None:
    checkpoint = state.model_dump(mode="json", exclude=KEYED) | {"keyed": keyed}
    if not operation.advance(checkpoint=checkpoint):
        raise Unavailable("The export was stopped, or taken over by another worker.")


def _load(operation: Operation) -> StoredExport:
    name = operation.checkpoint.get("keyed")
    keyed = json.loads(b"".join(pieces_of(operation).chunks([name]))) if name else {}
    return StoredExport.model_validate(operation.checkpoint | keyed)


def end(operation: Operation, problem: str = "", *, lifetime: float | None = None) -> bool:
    now = timezone.now()
    kept_for = timedelta(seconds=Lifecycle.get().export_lifetime if lifetime is None else lifetime)
    with transaction.atomic():
        lock_route(operation.tenant_id)
        running = Operation.objects.filter(pk=operation.pk, ended=None)
        if ended := running.update(ended=now, expires=now + kept_for, problem=problem):
            _stop_journaling(operation)
    return bool(ended)


def _stop_journaling(operation: Operation) -> int:
    spare_term = snapshot.end(CatalogRoutes(operation.tenant_id))
    # Clearing advances the slots, which a backup would take for a change. It clears its own.
    if spare_term and operation.kind == Operation.Kind.EXPORT:
        clear_journals.schedule(operation.tenant, 0)
    return spare_term or 0


def pieces_of(operation: Operation) -> Pieces:
    assert operation.placement is not None
    return Pieces(connect(operation.placement).files, str(operation.pk))
