"""Read the documents on the other side of a reference, for many documents at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import Prefetch

from storage_backends.documents import running
from storage_backends.documents.schema import Schema
from storage_backends.errors import InvalidQuery
from storage_backends.store import Store, gather

# Where a document keeps its prefetched children, by accessor, beside its fields.
PREFETCHED = "_prefetched"


def referrer(schema: Schema, accessor: str) -> Any:
    """Return the reference to this class that has this related name, or None."""
    return next((each for each in schema.referrers if each.related_name == accessor), None)


def check(schema: Schema, lookup: "str | Prefetch[Any]") -> None:
    """Raise InvalidQuery unless each step of the lookup is a reference or a reverse accessor."""
    for name in getattr(lookup, "prefetch_through", str(lookup)).split("__"):
        if reference := schema.references.get(name):
            schema = reference.target.__schema__
        elif reference := referrer(schema, name):
            schema = reference.source.__schema__
        else:
            known = [*schema.references, *(each.related_name for each in schema.referrers)]
            raise InvalidQuery(
                f"{schema.document.__name__} has no reference {name!r} to prefetch. "
                f"It has {', '.join(known) or 'none'}."
            )


def prefetch(store: Store, documents: Sequence[Any], lookup: "str | Prefetch[Any]") -> None:
    """Read what a lookup such as "invoices__customer" names, and leave it on the documents."""
    *through, last = getattr(lookup, "prefetch_through", str(lookup)).split("__")
    for name in through:
        documents = _step(store, documents, name, Prefetch(name))
    _step(store, documents, last, Prefetch(lookup) if isinstance(lookup, str) else lookup)


def _step(store: Store, documents: Sequence[Any], name: str, how: Any) -> list[Any]:
    if not documents:
        return []
    schema = documents[0].__schema__
    if reference := schema.references.get(name):
        if how.queryset is not None or how.to_attr:
            raise InvalidQuery(f"Prefetch's options are for reverse accessors, and {name} is none.")
        return _parents(store, documents, reference)
    reference = referrer(schema, name)
    query = reference.source._default_manager if how.queryset is None else how.queryset
    plain = how.queryset is None and not how.to_attr
    known = [vars(each).get(PREFETCHED, {}).get(name) if plain else None for each in documents]
    if None in known:
        lookups = [reference.children(each) for each in documents]
        # Another filter or order might not be served by a range of parents.
        if how.queryset is None and not (reference.many or reference.source.__schema__.ordering):
            known = _by_runs(query, reference.field, lookups)
        else:
            known = list(gather(*(partial(list, query.filter(**each)) for each in lookups)))
    for parent, children in zip(documents, known, strict=True):
        if how.to_attr:
            vars(parent)[how.to_attr] = children
        else:
            vars(parent)[PREFETCHED] = {**vars(parent).get(PREFETCHED, {}), name: children}
        for child in () if reference.many else children or ():
            reference.remember(child, vars(child)[reference.field], parent)
    return [child for children in known for child in children or ()]


def _by_runs(query: Any, field: str, lookups: Sequence[dict[str, Any]]) -> list[Any]:
    """Return each lookup's matches, reading one range for parents with consecutive numbers."""
    wanted = [(tuple(i for i in each.items() if i[0] != field), each[field]) for each in lookups]
    if any(type(key) is not int for _, key in wanted):
        return list(gather(*(partial(list, query.filter(**each)) for each in lookups)))
    found: dict[tuple[Any, int], list[Any]] = {parent: [] for parent in wanted}

    def read(group: Any, first: int) -> list[Any]:
        last = first
        while (group, last + 1) in found:
            last += 1
        return list(query.filter(**dict(group), **{f"{field}__range": (first, last)}))

    firsts = [(group, key) for group, key in found if (group, key - 1) not in found]
    runs = gather(*(partial(read, *first) for first in firsts))
    for (group, _), children in zip(firsts, runs, strict=True):
        for child in children:
            found[group, vars(child)[field]].append(child)
    return [found[parent] for parent in wanted]


def _parents(store: Store, children: Sequence[Any], reference: Any) -> list[Any]:
    target = reference.target.__schema__
    target.use(reference.target)
    wanted = [
        (child, key, target.locate(reference.identity(child, key))[1])
        for child in children
        for key in reference.keys(child)
    ]
    found = {
        target.locate(vars(parent))[1]: parent
        for parent in running.by_keys(store, target, sorted({each for *_, each in wanted}))
        if not (target.expires and target.is_expired(parent))
    }
    for child, key, record_key in wanted:
        reference.remember(child, key, found.get(record_key))
    return list(found.values())
