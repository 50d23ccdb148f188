"""Build the indexes that this release declares and a tenant lacks, a few tenants at a time."""

import logging
from collections.abc import Mapping

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel

from storage_backends.backfill import CannotIndex, Cursor, backfill
from storage_backends.documents.document import registry
from storage_backends.files.bookmarks import Bookmark
from storage_backends.store import current_store
from tenants.background import STEP, Again, upkeep_task
from tenants.background.jobs import RETRY_AFTER
from tenants.context import enter
from tenants.culprits import forget_culprits, note_culprits
from tenants.errors import Refused
from tenants.exclusion import lock_idle, lock_route
from tenants.indexes import COMPLETE, declared_marks, noted, parse, spell
from tenants.models import Move, Operation, Route, Tenant

logger = logging.getLogger(__name__)

TENANTS_AT_ONCE = 4


class BackfillProgress(BaseModel):
    # Each mark, with the term in which it was announced.
    building: dict[str, int]
    cursor: Cursor = Cursor()


def start_backfills() -> None:
    declared = declared_marks()
    # There are about as many different columns as there are releases and running backfills.
    columns = Route.objects.values_list("indexes", flat=True).distinct()
    lacking = [c for c in columns if any(parse(c).get(mark) != COMPLETE for mark in declared)]
    failed = Q(kind=Operation.Kind.BACKFILL, ended__isnull=False)
    in_the_way = Operation.objects.filter(failed | Q(ended=None) & ~Q(kind=Operation.Kind.BACKFILL))
    ready = (
        Tenant.objects.filter(route__indexes__in=lacking, delete_after=None)
        .exclude(pk__in=Move.objects.filter(ended=None).values("tenant"))
        .exclude(pk__in=in_the_way.values("tenant"))
    )
    busy = set(build_indexes.busy_tenants())
    for tenant in ready.order_by("pk")[:TENANTS_AT_ONCE]:
        if tenant.pk not in busy:
            build_indexes.schedule(tenant, 0)


@upkeep_task
def build_indexes(tenant: Tenant) -> None:
    if (operation := _announce(tenant)) is None:
        return
    building = operation.checkpoint["building"]
    schemas = [cls.__schema__ for cls in registry.values() if cls.__schema__.marks & set(building)]
    with enter(tenant):
        bookmark = Bookmark(current_store().route.source.files, "backfill", BackfillProgress)
        # A new backfill, or one that has failed, starts from the first slot.
        earlier = bookmark.read() if operation.checkpoint.get("begun") else None
        start = earlier.cursor if earlier and earlier.building == building else Cursor()
        try:
            cursor = backfill(schemas, start, STEP)
        except CannotIndex as error:
            remedy = note_culprits(tenant, "backfill", str(error))
            give_up(tenant, f"Some records cannot be indexed. {remedy}")
            bookmark.delete()
            return
        if cursor is not None:
            bookmark.write(BackfillProgress(building=building, cursor=cursor))
            operation.advance(checkpoint={"building": building, "begun": True})
            raise Again
        bookmark.delete()
    forget_culprits(tenant, "backfill")
    _complete(operation, building)
    start_backfills()


@build_indexes.on_failure
def give_up(tenant: Tenant, problem: str = "Its failed task has the cause.") -> None:
    """Record the failure, so that other tenants go first. Queries stay correct, but slow."""
    logger.error("Tenant %s keeps an unfinished index. %s", tenant.pk, problem)
    now = timezone.now()
    running = tenant.operations.filter(kind=Operation.Kind.BACKFILL, ended=None)
    running.update(ended=now, expires=now + RETRY_AFTER, problem=problem)


def _announce(tenant: Tenant) -> Operation | None:
    """List missing indexes in the route, under a new term. None if nothing is to be done now.

    From that term on every writer either keeps an index's rows, or strikes it from the list.
    """
    declared = declared_marks()
    with transaction.atomic():
        try:
            route = lock_idle(tenant, after_backup=True)
        except Refused:
            return None
        if noted(tenant.pk):
            # Whatever was listed now would be struck again.
            return None
        terms = dict(parse(route.indexes))
        if missing := declared - terms.keys():
            terms |= dict.fromkeys(missing, route.term + 1)
            Route.objects.filter(pk=route.pk).update(term=route.term + 1, indexes=spell(terms))
        building = {mark: terms[mark] for mark in declared if terms[mark] != COMPLETE}
        if not building:
            return None
        operation, _ = tenant.operations.get_or_create(kind=Operation.Kind.BACKFILL, ended=None)
        if operation.checkpoint.get("building") != building:
            operation.advance(checkpoint={"building": building})
    return operation


def _complete(operation: Operation, building: Mapping[str, int]) -> None:
    with transaction.atomic():
        if (route := lock_route(operation.tenant_id)) is None:
            return
        # One that was struck out meanwhile is missing, or listed under a later term.
        terms = {
            m: COMPLETE if t == building.get(m) else t for m, t in parse(route.indexes).items()
        }
        Route.objects.filter(pk=route.pk).update(indexes=spell(terms))
        Operation.objects.filter(pk=operation.pk).delete()
