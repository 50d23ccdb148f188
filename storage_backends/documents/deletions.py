"""What deleting a parent does to the documents that refer to it: PROTECT, CASCADE and SET_NULL."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from django.db.models import CASCADE, PROTECT

from storage_backends import limits
from storage_backends.commits import Change
from storage_backends.documents.changes import Delete, DocumentChange, Require, Save
from storage_backends.documents.references import Reference
from storage_backends.documents.schema import BaseDocument, Schema
from storage_backends.errors import ProtectedError


def parents_among(changes: Mapping[str, Change]) -> list[Delete]:
    """Return the deletions that can have consequences."""
    return [
        each
        for each in changes.values()
        if isinstance(each, Delete) and any(not r.may_dangle for r in each.schema.referrers)
    ]


def consequences(changes: Mapping[str, Change]) -> dict[str, DocumentChange] | None:
    """Return the further changes that these deletions call for, or None if no commit holds them.

    Raises ProtectedError.
    """
    found: dict[str, DocumentChange] = {}
    parents = [each.document for each in parents_among(changes)]
    _check_saved_children(changes, parents)
    for parent in parents:
        for reference, child in children(parent.__schema__, vars(parent)):
            key = child.__schema__.locate(vars(child))[1]
            earlier = found.get(key) or changes.get(key)
            if isinstance(earlier, Delete) or (key not in found and isinstance(earlier, Save)):
                continue
            if reference.on_delete is PROTECT:
                raise protected(reference, child)
            if isinstance(earlier, Require):
                child = earlier.document if reference.on_delete is CASCADE else child
                child.revision = earlier.revision
            elif isinstance(earlier, Save):
                child = earlier.document
            found[key] = consequence(reference, child, vars(parent))
            if reference.on_delete is CASCADE:
                parents.append(child)
                _check_saved_children(changes, [child])
            if len(found) + len(changes) >= limits.COMMIT_OPERATIONS:
                return None
    return found


def consequence(
    reference: Reference, child: BaseDocument, parent: Mapping[str, Any]
) -> DocumentChange:
    if reference.on_delete is CASCADE:
        return Delete(child)
    gone = parent[reference.target.__schema__.identity[-1]]
    left = [key for key in reference.keys(child) if key != gone]
    setattr(child, reference.field, left if reference.many else None)
    return Save(child)


def check_unprotected(parent: BaseDocument) -> None:
    """Raise ProtectedError if PROTECT guards anything that deleting this would delete."""
    parents, seen = [parent], set()
    while parents:
        schema, values = (each := parents.pop()).__schema__, vars(each)
        if (key := schema.locate(values)[1]) in seen:
            continue
        seen.add(key)
        for reference in schema.referrers:
            if reference.on_delete is PROTECT:
                for child in islice(_query(reference, values), 1):
                    raise protected(reference, child)
            elif reference.on_delete is CASCADE and _may_be_protected(reference.source, set()):
                parents += _query(reference, values)


def children(schema: Schema, parent: Mapping[str, Any]) -> Iterator[tuple[Reference, Any]]:
    """Yield each document whose reference to a parent may not dangle, with that reference."""
    for reference in schema.referrers:
        if not reference.may_dangle:
            yield from ((reference, each) for each in _query(reference, parent).with_details())


def protected(reference: Reference, child: Any) -> ProtectedError:
    source = reference.source.__name__
    return ProtectedError(
        f"This {reference.target.__name__} cannot be deleted while {source}.{reference.field} "
        f"refers to it. Delete or change each such {source} first.",
        [child],  # type: ignore[arg-type]  # documents are not hashable
    )


def _check_saved_children(changes: Mapping[str, Change], parents: list[BaseDocument]) -> None:
    """Refuse to save a document in the commit that deletes its parent."""
    gone = {each.__schema__.locate(vars(each))[1] for each in parents}
    for change in changes.values():
        if isinstance(change, Save):
            for reference in change.schema.guarded.values():
                locate, child = reference.target.__schema__.locate, change.whole
                named = {locate(reference.identity(child, k))[1] for k in reference.keys(child)}
                if named & gone:
                    raise protected(reference, change.document)


def _query(reference: Reference, parent: Mapping[str, Any]) -> Any:
    # Without an order of its own, Meta.ordering could ask for an index that there is not.
    return reference.source._base_manager.filter(**reference.children(parent)).order_by().scan()


def _may_be_protected(cls: Any, seen: set[type]) -> bool:
    seen.add(cls)
    return any(
        each.on_delete is PROTECT
        or (
            each.on_delete is CASCADE
            and each.source not in seen
            and _may_be_protected(each.source, seen)
        )
        for each in cls.__schema__.referrers
    )
