"""A base class that keeps a project's own ORM rows to the active tenant."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeVar
from uuid import UUID

from django.core import checks
from django.db import models
from django.db.models import F, OuterRef, Subquery, Value
from django.db.models.signals import m2m_changed
from django.dispatch import receiver

from storage_backends import WrongTenant
from tenants.context import active_scope, current_tenant
from tenants.models import Tenant

M = TypeVar("M", bound=models.Model)

# Keys in one statement, within every database's limit on parameters.
BATCH = 900

# The scope in which unscoped() was entered, so that entering a tenant inside it scopes again.
_unscoped_in: ContextVar[object] = ContextVar("unscoped_in", default=False)


@contextmanager
def unscoped() -> Iterator[None]:
    """Let every TenantModel read and write the rows of all tenants, for a `with` block."""
    token = _unscoped_in.set(active_scope())
    try:
        yield
    finally:
        _unscoped_in.reset(token)


def _tenant_id() -> UUID | None:
    """Return the active tenant's id, or None inside unscoped(). Raises NoTenant."""
    return None if _unscoped_in.get() is active_scope() else current_tenant().pk


def _refuse_foreign(model: type[models.Model], tenant_id: UUID | None) -> None:
    if tenant_id and active_scope() and _tenant_id() not in (None, tenant_id):
        raise _wrong_tenant(model)


def _wrong_tenant(model: type[models.Model]) -> WrongTenant:
    return WrongTenant(
        f"This {model._meta.verbose_name} belongs to another tenant. Query for it again in this "
        "one, or use `with tenants.unscoped():`."
    )


class _ActiveTenant(models.Func):
    """The tenant that is active when the SQL is compiled, which may be long after import."""

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        tenant_id = _tenant_id()
        [column] = self.get_source_expressions()
        return compiler.compile(Value(tenant_id, models.UUIDField()) if tenant_id else column)


class TenantQuerySet(models.QuerySet[M]):
    """Checks the writes that do not go through save(), and the reuse of cached rows."""

    _read_in: UUID | None = None

    def __iter__(self) -> Iterator[M]:
        self._pin()
        return super().__iter__()

    def __aiter__(self) -> AsyncIterator[M]:
        self._pin()
        return super().__aiter__()

    def __len__(self) -> int:
        self._pin()
        return super().__len__()

    def __bool__(self) -> bool:
        return len(self) > 0

    def __getitem__(self, index: Any) -> Any:
        _refuse_foreign(self.model, self._read_in)
        return super().__getitem__(index)

    def count(self) -> int:
        _refuse_foreign(self.model, self._read_in)
        return super().count()

    def exists(self) -> bool:
        _refuse_foreign(self.model, self._read_in)
        return super().exists()

    def contains(self, obj: Any) -> bool:
        _refuse_foreign(self.model, self._read_in)
        return super().contains(obj)

    def _pin(self) -> None:
        """Keep a queryset that outlives its request from serving its rows to another tenant."""
        _refuse_foreign(self.model, self._read_in)
        if scope := active_scope():
            self._read_in = scope.tenant.pk

    def bulk_create(self, objs: Iterable[M], *args: Any, **options: Any) -> list[M]:
        rows = list(objs)
        unique = set(options.get("unique_fields") or ())
        by_key = unique and unique <= {"pk", self.model._meta.pk.name}
        if options.get("update_conflicts") and not (by_key or unique & {"tenant", "tenant_id"}):
            raise WrongTenant('Add "tenant" to unique_fields, or another\'s row could be updated.')
        _check_rows(self.model, rows, self.db)
        return super().bulk_create(rows, *args, **options)

    def bulk_update(self, objs: Iterable[M], *args: Any, **options: Any) -> int:
        rows = list(objs)
        _check_rows(self.model, rows, self.db)
        return super().bulk_update(rows, *args, **options)

    def update(self, **values: Any) -> int:
        if values.keys() & {"tenant", "tenant_id"} and _tenant_id():
            raise WrongTenant("Rows change tenant only inside `with tenants.unscoped():`.")
        for key in _keys_to_tenant_rows(self.model):
            value = values.get(key.name, values.get(key.attname))
            if isinstance(value, models.Model):
                value = getattr(value, key.target_field.attname)
            if value is not None:
                new = (
                    value
                    if hasattr(value, "resolve_expression")
                    else Value(value, key.target_field)
                )
                target = key.related_model._base_manager.filter(
                    **{key.target_field.name: OuterRef("new_key")}
                )
                rows = self.annotate(new_key=new).alias(owner=Subquery(target.values("tenant")[:1]))
                if rows.filter(owner__isnull=False).exclude(tenant=F("owner")).exists():
                    raise _crossing(key)
        return super().update(**values)


_CheckedManager = models.Manager.from_queryset(TenantQuerySet)


class TenantManager(_CheckedManager[M]):
    """The active tenant's rows. For methods of your own, use from_queryset(a TenantQuerySet)."""

    def get_queryset(self) -> TenantQuerySet[M]:
        return super().get_queryset().filter(tenant=_ActiveTenant("tenant"))


class TenantModel(models.Model):
    """A model whose every row belongs to one tenant. With none active, it raises NoTenant."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, editable=False, related_name="+")
    tenant_id: UUID

    objects: ClassVar[TenantManager[Self]] = TenantManager()
    # Django follows keys and cascades through the base manager, which must hide no row.
    _unfiltered = _CheckedManager()

    class Meta:
        abstract = True
        base_manager_name = "_unfiltered"

    def save(self, *args: Any, **options: Any) -> None:
        _check_rows(type(self), [self], options.get("using"))
        super().save(*args, **options)

    def delete(self, using: Any = None, keep_parents: bool = False) -> tuple[int, dict[str, int]]:
        _check_ownership(type(self), [self], using)
        return super().delete(using, keep_parents)

    def validate_unique(self, exclude: Any = None) -> None:
        super().validate_unique(self._with_tenant(exclude))

    def validate_constraints(self, exclude: Any = None) -> None:
        super().validate_constraints(self._with_tenant(exclude))

    def _with_tenant(self, exclude: Any) -> set[str]:
        """A form has no tenant field, and would skip each constraint that names the tenant."""
        self.tenant_id = self.tenant_id or current_tenant().pk
        return set(exclude or ()) - {"tenant"}

    @classmethod
    def from_db(cls, *args: Any, **options: Any) -> Self:
        """Catch what no manager filters: raw SQL, joins and refresh_from_db()."""
        row = super().from_db(*args, **options)
        _refuse_foreign(cls, vars(row).get("tenant_id"))
        return row

    @classmethod
    def check(cls, **options: Any) -> list[checks.CheckMessage]:
        hint = "Use TenantManager, or TenantManager.from_queryset() of a TenantQuerySet."
        return super().check(**options) + [
            checks.Error(f"The manager {each.name!r} is not scoped.", hint, cls, "tenants.E120")
            for each in cls._meta.managers
            if each.name != "_unfiltered"
            and not (isinstance(each, TenantManager) and isinstance(each.all(), TenantQuerySet))
        ]


@receiver(m2m_changed)
def _check_links(
    action: str, instance: Any, model: Any, pk_set: Any, using: str, **signal: Any
) -> None:
    ends = (type(instance), model)
    if not any(issubclass(end, TenantModel) for end in ends) or not _has_tenant(ends[0]):
        return
    if action.startswith("pre_") and isinstance(instance, TenantModel):
        _check_ownership(type(instance), [instance], using)
    adding = action == "pre_add" and _has_tenant(model)
    if adding and _any_foreign(model, "pk", pk_set, instance.tenant_id, using):
        raise WrongTenant(f"A {model._meta.verbose_name} of another tenant cannot be linked.")


def _check_rows(model: Any, rows: list[Any], using: str | None) -> None:
    """Give new rows the active tenant. Refuse another's rows, and keys that point at those."""
    _check_ownership(model, rows, using)
    for key in _keys_to_tenant_rows(model):
        targets = defaultdict(set)
        for row in rows:
            # A key is still empty if its object was saved after being assigned.
            if (value := getattr(row, key.attname)) is None:
                value = getattr(getattr(row, key.name, None), key.target_field.attname, None)
            targets[row.tenant_id].add(value)
        for tenant_id, values in targets.items():
            if _any_foreign(key.related_model, key.target_field.name, values, tenant_id, using):
                raise _crossing(key)


def _check_ownership(model: Any, rows: list[Any], using: str | None) -> None:
    tenant_id = _tenant_id()
    for row in rows:
        row.tenant_id = row.tenant_id or current_tenant().pk
        _refuse_foreign(model, row.tenant_id)
    # The stored rows decide: an instance can be given any primary key.
    if tenant_id and _any_foreign(model, "pk", {row.pk for row in rows}, tenant_id, using):
        raise _wrong_tenant(model)


def _any_foreign(model: Any, field: str, values: set[Any], tenant: UUID, using: str | None) -> bool:
    others = model._base_manager.using(using).filter(tenant__isnull=False).exclude(tenant=tenant)
    known = list(values - {None})
    batches = (known[start : start + BATCH] for start in range(0, len(known), BATCH))
    return any(others.filter(**{f"{field}__in": batch}).exists() for batch in batches)


def _keys_to_tenant_rows(model: type[models.Model]) -> list[Any]:
    fields = model._meta.concrete_fields
    return [each for each in fields if each.is_relation and _has_tenant(each.related_model)]


def _has_tenant(model: Any) -> bool:
    """True of a TenantModel, and also of Membership or of a project's organisation."""
    fields = model._meta.concrete_fields
    return any(each.name == "tenant" and each.related_model is Tenant for each in fields)


def _crossing(key: Any) -> WrongTenant:
    return WrongTenant(f"{key} must point at a row of the same tenant.")
