"""Change documents as they are stored now, running again if another writer gets there first."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Any

from django.db.models import signals

from storage_backends import keys, limits
from storage_backends.documents import running, transactions
from storage_backends.documents.drafts import difference
from storage_backends.documents.records import origin_of, set_origin
from storage_backends.documents.schema import Schema, group_in
from storage_backends.documents.selection import Selection
from storage_backends.documents.sorting import in_order
from storage_backends.documents.terms import Namespace, field_name
from storage_backends.errors import Conflict, InvalidCommit, InvalidQuery, TooLarge
from storage_backends.store import current_store


def is_expression(value: Any) -> bool:
    cls: type = type(value)
    return _is_expression_class(cls)


# Every save asks about every field, and a class is slow to say that it lacks an attribute.
@lru_cache(maxsize=1024)
def _is_expression_class(cls: type) -> bool:
    return hasattr(cls, "resolve_expression")


def save(document: Any, update_fields: Iterable[str] | None) -> None:
    """Save one document, with Django's signals. post_save waits for the commit."""
    cls, created = type(document), not document.revision
    named = None if update_fields is None else frozenset(update_fields)
    if named is not None and not named:
        return
    details = {"instance": document, "raw": False, "using": None, "update_fields": named}
    signals.pre_save.send(cls, **details)
    if named is not None or any(map(_is_expression_class, map(type, vars(document).values()))):
        _save_onto_stored(document, named)
    else:
        transactions.save(document)
    if signals.post_save.has_listeners(cls):
        transactions.on_commit(partial(signals.post_save.send, cls, created=created, **details))


def delete(document: Any) -> None:
    """Delete one document, with Django's signals. post_delete waits for the commit."""
    cls, details = type(document), {"instance": document, "using": None, "origin": document}
    signals.pre_delete.send(cls, **details)
    transactions.delete(document)
    if signals.post_delete.has_listeners(cls):
        transactions.on_commit(partial(signals.post_delete.send, cls, **details))


def assigner(scope: Namespace, values: Mapping[str, Any]) -> Callable[[Any], None]:
    """Return a function that gives a document these values. Raises InvalidQuery."""
    schema = scope.schema
    named = {field_name(schema, name): value for name, value in values.items()}
    for name in named:
        if name in (*schema.identity, "revision") or name not in schema.document.model_fields:
            raise InvalidQuery(
                f"{schema.document.__name__}.{name} cannot be updated. To change a group or key, "
                "save a new document and delete the old one."
            )
    whole = scope._replace(details=True)
    terms = {name: whole.term(value).of for name, value in named.items() if is_expression(value)}

    def assign(document: Any) -> None:
        new = named | {name: of(document) for name, of in terms.items()}
        # All are in place before any is validated, for a validator that compares two fields.
        vars(document).update(new)
        for name, value in new.items():
            setattr(document, name, value)

    return assign


def each_match(selection: Selection, change: Callable[[Any], None]) -> int:
    """Call `change` on each match, in as few commits as fit, and return how many there were."""
    selection = selection.unordered()
    found = in_order((key, None) for key in running.keys_of(selection))
    return in_batches(selection.schema, (key for key, _ in found), change, selection.matches)


def in_batches(
    schema: Schema,
    sorted_keys: Iterable[str],
    change: Callable[[Any], None],
    matches: Callable[[Any], bool] = lambda _: True,
) -> int:
    """Read these records again and change those that still match, halving a batch until it fits."""

    def work(batch: list[str]) -> int:
        documents = list(filter(matches, running.by_keys(current_store(), schema, batch)))
        for document in documents:
            change(document)
        return len(documents)

    changed, size = 0, limits.COMMIT_OPERATIONS
    for group, same in groupby(sorted_keys, key=group_in):
        waiting: list[str] = []
        while waiting := [*waiting, *islice(same, max(0, size - len(waiting)))]:
            batch = waiting[:size]
            try:
                changed += transactions.transact(keys.Encoded(group), partial(work, batch))
                del waiting[:size]
            except TooLarge:
                if transactions.in_atomic():
                    raise
                if len(batch) == 1:
                    # A deletion with many children goes in steps, which no transaction can.
                    changed += work([waiting.pop(0)])
                size = (len(batch) + 1) // 2
    return changed


def assign_and_save(assign: Callable[[Any], None], document: Any) -> None:
    assign(document)
    transactions.save(document)


def save_fields(
    schema: Schema,
    documents: Iterable[Any],
    names: Sequence[str],
    matches: Callable[[Any], bool] = lambda _: True,
) -> int:
    """Save these fields of each document onto the stored one, and return how many were there."""
    # As in Django, the first of two copies wins.
    given = {stored_key(document): document for document in reversed(list(documents))}

    def change(stored: Any) -> None:
        document = given[schema.locate(vars(stored))[1]]
        current = stored.revision == document.revision
        values = {name: schema.value(document, name) for name in names}
        assign_and_save(assigner(Namespace(schema, {}), values), stored)
        transactions.on_commit(partial(adopt, document, stored, current))

    def adopt(document: Any, stored: Any, current: bool) -> None:
        vars(document).update({name: vars(stored)[name] for name in names})
        # If its other fields are old, its next whole save has to be a Conflict.
        if current or not any(_changed(document, stored)):
            vars(document)["revision"] = stored.revision
            set_origin(document, origin_of(stored))

    return in_batches(schema, sorted(given), change, matches)


def tenant_of(document: Any) -> str:
    """Return the active tenant, which has to be the one that the document came from."""
    origin = origin_of(document)
    return current_store(origin.tenant if origin else None).tenant


def stored_key(document: Any) -> str:
    """Return the record key of a document that the active tenant has stored."""
    schema, origin = document.__schema__, origin_of(document)
    tenant_of(document)
    schema.use(type(document))
    key: str = schema.locate(vars(document))[1]
    if not document.revision or (origin and origin.key != key):
        raise InvalidCommit(
            f"{schema.label(vars(document))} was never saved under this key. Save it whole first."
        )
    return key


def _save_onto_stored(document: Any, named: Collection[str] | None) -> None:
    """Save the named fields, or else all of a document that holds an F()."""
    schema = document.__schema__

    def unchanged(stored: Any) -> bool:
        # Another writer's change to a field that an F() recomputes is no conflict.
        return stored.revision == document.revision or not any(_changed(document, stored))

    if named is None:
        held = schema.document.model_fields.keys() & vars(document).keys()
        names = sorted(held - {*schema.identity, "revision"})
        saved = save_fields(schema, [document], names, unchanged)
    else:
        saved = save_fields(schema, [document], [field_name(schema, name) for name in named])
    if not saved:
        raise Conflict(f"{schema.label(vars(document))} has changed or gone since it was loaded.")


def _changed(document: Any, stored: Any) -> Iterator[bool]:
    for name in type(document).model_fields.keys() & vars(document).keys() - {"revision"}:
        value = vars(document)[name]
        yield not is_expression(value) and bool(difference(value, vars(stored)[name]))
