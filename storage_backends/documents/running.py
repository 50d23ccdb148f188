"""Read the documents that a selection describes: all of them, a slice, a page, or one by key."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from operator import itemgetter
from typing import Any

from django.core.signing import BadSignature, Signer

from storage_backends import limits
from storage_backends.documents import cache, merge
from storage_backends.documents.loops import Loop
from storage_backends.documents.merge import Row
from storage_backends.documents.planner import Plan, Position
from storage_backends.documents.records import Origin, load
from storage_backends.documents.schema import Schema, group_in
from storage_backends.documents.selection import Selection
from storage_backends.errors import InvalidCursor
from storage_backends.store import Destination, Store

# Matches are rare once a page has gone through this many rows, and this many more for each match.
ROWS_BEFORE_SHORTLIST, RARE = 30, 25


def one(store: Store, schema: Schema, identity: Mapping[str, Any], *, expected: bool) -> Any:
    """Return the whole document with this group and key, or None."""
    schema.use(schema.document)
    slot, key = schema.locate(identity)
    if len(key) > limits.KEY_LENGTH:
        return None

    def read(to: Destination) -> Any:
        records = cache.reader(store, schema, to, group_in(key))
        record = records.get(key) if expected else records.get_many([key])[0]
        origin = Origin(store.tenant, key, record, to.placement.id)
        return load(schema.document, record.value, origin) if record else None

    document = store.read_slot(slot, read)
    return None if document and schema.expires and schema.is_expired(document) else document


def by_keys(store: Store, schema: Schema, wanted: Iterable[str]) -> Iterator[Any]:
    """Yield the whole documents that have these record keys."""
    rows = (Row(Position("", ""), key) for key in wanted)
    found = merge.fetch(store, rows, merge.LARGEST_DETAILED_READ, details=True)
    return (document for _, document in _loaded(store, schema, found))


def documents(selection: Selection) -> Iterator[Any]:
    """Stream every match once, holding a bounded number in memory."""
    store, chosen = selection.store, selection.plan()
    start, stop = selection.start, selection.stop
    if stop is not None and stop - start <= merge.LARGEST_READ:
        found = _leading(selection, chosen, None, start, stop - start) if stop > start else []
        matches = iter({row.key: document for row, document in found}.values())
    else:
        matches = _streamed(selection, chosen)
    for document in matches:
        store.check_active()
        yield document


def keys_of(selection: Selection) -> Iterator[str]:
    """Yield the record key of each match, loading documents only to test a filter."""
    store, chosen = selection.store, selection.plan()
    expected = selection.stop or merge.LARGEST_READ
    if chosen.narrowing and selection.stop and selection.stop <= merge.LARGEST_READ:
        rows = (row for row, _ in _leading(selection, chosen, None, 0, selection.stop))
    elif chosen.narrowing:
        found = _loaded(store, chosen.schema, merge.rows(store, chosen, None, expected, False))
        rows = (row for row, document in found if chosen.admits(document))
    else:
        rows = (row for row in merge.positions(store, chosen, expected))
    return (row.key for row in islice(rows, selection.start, selection.stop))


def page(selection: Selection, size: int, cursor: str | None) -> tuple[list[Any], str | None]:
    """Return the documents past a cursor, and the next cursor. Raises InvalidCursor."""
    store, chosen = selection.store, selection.plan()
    # Salted with the tenant and the plan, and with no placement, so a cursor outlasts a move.
    sorts = [(term.name, descending) for term, descending in chosen.sort]
    filters = sorted(map(repr, chosen.narrowing))
    ranking = selection.ranking and selection.ranking.name
    salt = ascii((store.tenant, chosen.order.name, chosen.branches, filters, sorts, ranking))
    signer = Signer(salt=salt)
    try:
        after = Position(*signer.unsign_object(cursor)) if cursor else None
    except (BadSignature, UnicodeError) as error:
        raise InvalidCursor(
            "This cursor is damaged or belongs to another query. Start from the first page."
        ) from error
    found = _leading(selection, chosen, after, 0, size + 1)
    following = signer.sign_object(found[size - 1][0].position) if len(found) > size else None
    # Ranges are read one by one, so a document that changes meanwhile may be met twice.
    return list({row.key: document for row, document in found[:size]}.values()), following


def _streamed(selection: Selection, chosen: Plan) -> Iterator[Any]:
    store, start, stop = selection.store, selection.start, selection.stop
    after, skip = _skip(store, chosen, start)
    loop = Loop(store, chosen, selection.details, after)
    found = _loaded(store, chosen.schema, loop)
    matches = (each for _, each in found if chosen.admits(each) and loop.still_holds(each))
    return islice(matches, skip, stop and skip + stop - start)


def _skip(store: Store, chosen: Plan, count: int) -> tuple[Position | None, int]:
    """Pass the rows that need no test by their keys. Return where that ends, and what is left."""
    if not count or chosen.narrowing or chosen.sort:
        return None, count
    last = deque(islice(merge.positions(store, chosen, count), count), maxlen=1)
    return last[0].position if last else None, 0


def _leading(
    selection: Selection, chosen: Plan, after: Position | None, skip: int, size: int
) -> list[tuple[Row, Any]]:
    """Return `size` matches after the first `skip`, from the shortlist if they prove rare."""
    store, schema = selection.store, chosen.schema
    if skip:
        after, skip = _skip(store, chosen, skip)
    rows = merge.rows(store, chosen, after, skip + size, selection.details)
    if chosen.sort or not chosen.narrowing:
        return list(_loaded(store, schema, islice(rows, skip, skip + size)))
    found: list[tuple[Row, Any]] = []
    find, matched = None if chosen.source else selection.shortlist, 0
    for seen, (row, document) in enumerate(_loaded(store, schema, rows), 1):
        if chosen.admits(document):
            matched += 1
            if matched > skip:
                found.append((row, document))
            if len(found) == size:
                break
        elif find and seen >= ROWS_BEFORE_SHORTLIST + RARE * matched:
            if (few := find()) is not None:
                listed = _listed(chosen, after, few)
                return heapq.nsmallest(skip + size, listed, key=itemgetter(0))[skip:]
            find = None
    return found


def _listed(chosen: Plan, after: Position | None, few: Iterable[Any]) -> Iterator[tuple[Row, Any]]:
    """Yield the matches among these documents with the rows that the index has for them."""
    for document in few:
        position = chosen.admits(document) and chosen.position_of(document)
        if position and (after is None or position > after):
            yield Row(position, chosen.schema.locate(vars(document))[1]), document


def _loaded(store: Store, schema: Schema, rows: Iterable[Row]) -> Iterator[tuple[Row, Any]]:
    for row in rows:
        origin = Origin(store.tenant, row.key, row.record, row.placement)
        yield row, load(schema.document, row.value, origin)
