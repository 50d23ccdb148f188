"""Turn a selection's documents into its results: annotated documents, values, or grouped rows."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from storage_backends.documents import aggregates, related, running
from storage_backends.documents.operands import operand_in
from storage_backends.documents.selection import Selection
from storage_backends.documents.sorting import Seen, identity_of

# Related documents are read for this many at a time.
PREFETCH_CHUNK = 200


def rows(selection: Selection) -> Iterator[Any]:
    """Yield what the query gives."""
    if selection.prefetched is not None:
        return iter(selection.prefetched)
    if not selection.is_grouped:
        return presented(selection, running.documents(selection))
    if selection.aggregates:
        found = aggregates.grouped(selection)
    else:
        seen, every = Seen(), running.documents(selection.but(start=0, stop=None))
        found = (r for r in _values(selection, every) if seen.add(identity_of(list(r.values()))))
    return map(selection.shape, islice(found, selection.start, selection.stop))


def count(selection: Selection) -> int:
    if selection.prefetched is None and not selection.is_grouped:
        return aggregates.count(selection)
    return sum(1 for _ in rows(selection.unordered()))


def exists(selection: Selection) -> bool:
    if selection.prefetched is not None:
        return bool(selection.prefetched)
    first = selection.unordered().sliced(0, 1)
    return any(True for _ in (rows if selection.is_grouped else running.keys_of)(first))


def presented(selection: Selection, documents: Iterable[Any]) -> Iterator[Any]:
    if selection.columns is not None:
        return map(selection.shape, _values(selection, documents))
    if selection.shown or selection.prefetch:
        return _completed(selection, iter(documents))
    return iter(documents)


def identity_in(selection: Selection, fields: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the group and key that a get() names, if one point read answers it."""
    schema = selection.schema
    if "pk" in fields and len(fields) == 1 == len(schema.identity):
        fields = {selection.scope.term("pk").name: fields["pk"]}
    if (
        fields.keys() != set(schema.identity)
        or any(value is None or hasattr(value, "resolve_expression") for value in fields.values())
        or (selection.is_sliced or selection.is_grouped or selection.ranking)
    ):
        return None
    return {name: operand_in(schema.document, name).exact(value) for name, value in fields.items()}


def _values(selection: Selection, documents: Iterable[Any]) -> Iterator[dict[str, Any]]:
    columns = (selection.columns or {}).items()
    return ({name: term.of(document) for name, term in columns} for document in documents)


def _completed(selection: Selection, documents: Iterator[Any]) -> Iterator[Any]:
    while chunk := list(islice(documents, PREFETCH_CHUNK)):
        for document in chunk:
            vars(document).update(
                {n: selection.annotations[n].of(document) for n in selection.shown}
            )
        for lookup in selection.prefetch:
            related.prefetch(selection.store, chunk, lookup)
        yield from chunk
