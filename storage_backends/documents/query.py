"""Queries of whole documents, which can also write, and the managers that start them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, Self, TypeVar, cast

from asgiref.sync import sync_to_async
from django.db.models import Prefetch
from django.db.models.utils import AltersData

from storage_backends.documents import related, transactions, updates
from storage_backends.documents.reading import BaseQuery
from storage_backends.documents.schema import BaseDocument, unstored
from storage_backends.documents.selection import Selection
from storage_backends.documents.terms import field_name
from storage_backends.errors import AlreadyExists, InvalidQuery
from storage_backends.store import active_tenant

D = TypeVar("D", bound=BaseDocument)
Q = TypeVar("Q", bound="Query[Any]")
Fields = Mapping[str, Any]


class Query(AltersData, BaseQuery[D, D]):
    """A query of documents. Subclass it to add methods, and install it with as_manager()."""

    @classmethod
    def as_manager(cls) -> Self:
        return Manager.from_queryset(cls)()

    def all(self) -> Self:
        return self._with(prefetched=self._selection.prefetched)

    def prefetch_related(self, *lookups: "str | Prefetch[Any] | None") -> Self:
        """Read these references and reverse accessors together, rather than one by one."""
        chosen, given = self._selection, [each for each in lookups if each is not None]
        for each in given:
            related.check(chosen.schema, each)
        return self._with(prefetch=() if None in lookups else (*chosen.prefetch, *given))

    def select_related(self, *fields: str | None) -> Self:
        return self.prefetch_related(*(fields or self._selection.schema.references))

    def only(self, *fields: str) -> Self:
        """Change nothing unless a Detail field is named: the listed fields come as one value."""
        return self._with(details=not set(fields).isdisjoint(self._selection.schema.detail_fields))

    def defer(self, *fields: str | None) -> Self:
        return self.all()

    def children_of(self, parent: BaseDocument, accessor: str) -> Self:
        """Return what a reverse accessor such as `customer.invoices` gives."""
        reference = related.referrer(parent.__schema__, accessor)
        tenant = updates.tenant_of(parent)
        query = self._with(tenant=tenant).filter(**reference.children(parent))
        prefetched = vars(parent).get(related.PREFETCHED, {}).get(accessor)
        return query._with(parent=(reference, parent), prefetched=prefetched)

    def in_bulk(self, ids: Iterable[Any] | None = None, *, field_name: str = "pk") -> dict[Any, D]:
        """Return the matches by their key, or by another field whose values are unique."""
        query = self if ids is None else self.filter(**{f"{field_name}__in": list(ids)})
        documents, term = list(query._unordered()), self._selection.scope.term(field_name)
        found = {term.of(document): document for document in documents}
        if len(found) < len(documents):
            raise InvalidQuery(f"in_bulk() needs a unique field, and {field_name!r} is not one.")
        return found

    def contains(self, document: D) -> bool:
        return self.filter(pk=cast("Any", document).pk).exists()

    def create(self, **fields: Any) -> D:
        chosen = self._selection
        chosen.store.check_active()
        if chosen.parent:
            reference, parent = chosen.parent
            vars(parent).pop(related.PREFETCHED, None)
            fields |= {n: v for n, v in reference.children(parent).items() if "__" not in n}
            fields[reference.field] = [parent] if reference.many else parent
        if "pk" in fields and "pk" not in self.model.model_fields:
            pk, names = fields.pop("pk"), chosen.schema.identity
            fields |= zip(names, [pk] if len(names) == 1 else pk, strict=True)
        document = self.model(**fields)
        cast("Any", document).save()
        return document

    def get_or_create(self, defaults: Fields | None = None, **fields: Any) -> tuple[D, bool]:
        """Return the match or a new document, and whether it is new.

        Two callers at once get one document if the lookup is a key or a unique value.
        """
        if (found := self.find(**fields)) is not None:
            return found, False
        given = {name: value for name, value in fields.items() if "__" not in name}
        try:
            return self.create(**given | _called(defaults)), True
        except AlreadyExists:
            if (found := self.find(**fields)) is None:
                raise
            return found, False

    def update_or_create(
        self, defaults: Fields | None = None, create_defaults: Fields | None = None, **fields: Any
    ) -> tuple[D, bool]:
        chosen, changed = self._selection, list[D]()

        def change(document: Any) -> None:
            values = _called(defaults)
            same = [n for n in chosen.schema.identity if values.get(n, ...) == vars(document)[n]]
            updates.assigner(chosen.scope, {n: values[n] for n in values.keys() - same})(document)
            document.save()
            changed.append(document)

        initial = defaults if create_defaults is None else create_defaults
        matches = self.filter(**fields).matches
        while True:
            document, created = self.get_or_create(initial, **fields)
            if created:
                return document, True
            if updates.in_batches(chosen.schema, [updates.stored_key(document)], change, matches):
                return changed[-1], False

    def update(self, **values: Any) -> int:
        """Set fields of every match, and return how many there were. It sends no signals."""
        chosen = self._unsliced("update")
        assign = updates.assigner(chosen.scope, values)
        return updates.each_match(chosen, partial(updates.assign_and_save, assign)) if values else 0

    def delete(self) -> tuple[int, dict[str, int]]:
        """Delete every match, and return how many there were, in Django's form."""
        if self._unsliced("delete").is_manager:
            raise InvalidQuery(f"To delete every {self.model.__name__}, use all().delete().")
        count = updates.each_match(self._selection, updates.delete)
        return count, {cast("Any", self.model)._meta.label: count} if count else {}

    def bulk_create(self, documents: Iterable[D], batch_size: int | None = None) -> list[D]:
        """Insert documents in as few commits as fit. It sends no signals."""
        self._selection.store.check_active()
        new = self._own(documents)
        if any(each.revision for each in new):
            raise AlreadyExists("bulk_create() takes new documents. Use bulk_update() for others.")
        if transactions.in_atomic():
            for each in new:
                transactions.save(each)
        else:
            transactions.bulk_save(new)
        return new

    def bulk_update(
        self, documents: Iterable[D], fields: Sequence[str], batch_size: int | None = None
    ) -> int:
        """Save these fields of each document, and leave its others as they are stored."""
        chosen = self._selection
        chosen.store.check_active()
        if not fields or isinstance(fields, str):
            raise InvalidQuery("bulk_update() takes a list of the fields to save.")
        names = [field_name(chosen.schema, name) for name in fields]
        return updates.save_fields(chosen.schema, self._own(documents), names, chosen.matches)

    async def ain_bulk(
        self, ids: Iterable[Any] | None = None, *, field_name: str = "pk"
    ) -> dict[Any, D]:
        return await sync_to_async(self.in_bulk)(ids, field_name=field_name)

    async def acontains(self, document: D) -> bool:
        return await sync_to_async(self.contains)(document)

    async def acreate(self, **fields: Any) -> D:
        return await sync_to_async(self.create)(**fields)

    async def aget_or_create(self, defaults: Fields | None = None, **fields: Any) -> tuple[D, bool]:
        return await sync_to_async(self.get_or_create)(defaults, **fields)

    async def aupdate_or_create(
        self, defaults: Fields | None = None, create_defaults: Fields | None = None, **fields: Any
    ) -> tuple[D, bool]:
        return await sync_to_async(self.update_or_create)(defaults, create_defaults, **fields)

    async def aupdate(self, **values: Any) -> int:
        return await sync_to_async(self.update)(**values)

    async def adelete(self) -> tuple[int, dict[str, int]]:
        return await sync_to_async(self.delete)()

    async def abulk_create(self, documents: Iterable[D], batch_size: int | None = None) -> list[D]:
        return await sync_to_async(self.bulk_create)(documents)

    async def abulk_update(
        self, documents: Iterable[D], fields: Sequence[str], batch_size: int | None = None
    ) -> int:
        return await sync_to_async(self.bulk_update)(documents, fields)

    def _unordered(self) -> Self:
        return self._with(ordering=self._selection.unordered().ordering)

    def _own(self, documents: Iterable[D]) -> list[D]:
        given = list(documents)
        if not all(isinstance(each, self.model) for each in given):
            raise InvalidQuery(f"This query writes only {self.model.__name__} documents.")
        return given


# Templates call what they name. AltersData passes the mark on to overrides.
for _name in ("create", "get_or_create", "update_or_create", "update", "delete"):
    for _method in (getattr(Query, _name), getattr(Query, f"a{_name}")):
        _method.alters_data = True


class Manager(Query[D]):
    """A class attribute that starts a query. Override get_queryset() to narrow every one."""

    def __init__(self) -> None:
        self._measured = None

    @classmethod
    def from_queryset(cls, queryset: type[Q]) -> Callable[[], Q]:
        return cast("Callable[[], Q]", type(queryset.__name__, (cls, queryset), {}))

    def get_queryset(self) -> Self:
        return self

    def __get__(self, instance: object, owner: type[Any]) -> Self:
        # A query that a manager started has its class, and may be a view's attribute.
        if "_selection" in vars(self):
            return self
        if not hasattr(owner, "__schema__"):
            return cast(Self, _AbstractManager(owner))
        owner.__schema__.check_class(owner)
        query = copy(self)
        query._selection = Selection(owner.__schema__, active_tenant(), is_manager=True)
        return query.get_queryset()


class _AbstractManager:
    """Explains itself on use, since pydantic drops the message of an error raised on access."""

    def __init__(self, document: type) -> None:
        self.document = document

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(unstored(self.document))


def _called(values: Fields | None) -> dict[str, Any]:
    return {name: value() if callable(value) else value for name, value in (values or {}).items()}
