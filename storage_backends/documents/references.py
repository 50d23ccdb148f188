"""References between documents: the `Ref` annotation, and what it means for one class's field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

from django.core.exceptions import ImproperlyConfigured
from django.db.models import CASCADE, DO_NOTHING, PROTECT, SET_NULL
from pydantic import BaseModel, TypeAdapter, ValidationInfo, WrapValidator

from storage_backends.documents.fields import alternatives, bare, hint_of, parameters
from storage_backends.errors import DoesNotExist, MissingReference
from storage_backends.store import current_store

# Every document class, by the name that its records are stored under.
registry: dict[str, Any] = {}


@dataclass(frozen=True)
class Related:
    """Options of a Ref: the parent's reverse accessor, and the field that holds its group."""

    name: str = ""
    group: str = ""


class Unnumbered(int):
    """Stands for the key of a parent that has yet to be saved, and so numbered."""

    parent: Any


@dataclass(frozen=True)
class Link:
    """What a Ref was given. `to` is a class, or the name of one that is not defined yet."""

    to: Any
    on_delete: Any
    related: Related = Related()

    @property
    def target(self) -> Any:
        if not isinstance(self.to, str):
            return self.to
        found = [cls for cls in registry.values() if cls.__name__ == self.to]
        if len(found) != 1:
            raise ImproperlyConfigured(
                f"Ref[{self.to!r}] matches {len(found)} document classes. Give it the class "
                "itself, or the name of exactly one."
            )
        return found[0]

    def validate(self, value: Any, validate: Any, info: ValidationInfo) -> Any:
        """Return the key of the parent, which is given as itself or by its key."""
        target = self.target
        schema = target.__schema__
        if isinstance(value, Unnumbered):
            return value
        if not isinstance(value, BaseModel):
            if isinstance(self.to, str):
                return key_adapter(target).validate_python(value)
            return validate(value)
        if type(value) is not target:
            raise ValueError(f"This refers to a {target.__name__}, not a {type(value).__name__}")
        if origin := getattr(value, "_origin", None):
            current_store(origin.tenant)
        if schema.group and schema.key:
            group = vars(value)[schema.group]
            if (info.data or {}).get(self.related.group or schema.group, group) != group:
                raise ValueError(f"That {target.__name__} belongs to another {schema.group}")
        key = vars(value)[schema.identity[-1]]
        if not key and any(each.field == schema.identity[-1] for each in schema.counters):
            key = Unnumbered()
            key.parent = value
        return key


if TYPE_CHECKING:
    from typing import Annotated as Ref
else:

    class Ref:
        """`customer: Ref[Customer, PROTECT]` stores a customer's key, and reads as the customer."""

        def __class_getitem__(cls, given):
            given = given if isinstance(given, tuple) else (given,)
            to, on_delete, related, *extra = *given, *(None, Related())[len(given) - 1 :]
            if (
                on_delete not in (PROTECT, CASCADE, SET_NULL, DO_NOTHING)
                or not (isinstance(to, str) or hasattr(to, "__schema__"))
                or not isinstance(related, Related)
                or extra
            ):
                raise ImproperlyConfigured(
                    "Ref takes a document class or its name; PROTECT, CASCADE, SET_NULL or "
                    "DO_NOTHING from django.db.models; and optionally Related(...)."
                )
            link = Link(to, on_delete, related)
            key = Any if isinstance(to, str) else key_hint(to)
            return Annotated[key, WrapValidator(link.validate), link]


__all__ = ["Ref", "Reference", "Related", "registry"]


class Reference:
    """One class's Ref field. As an attribute of that class, it loads the parent when it is read."""

    def __init__(self, source: Any, field: str, link: Link, many: bool) -> None:
        self.source, self.field, self.many = source, field, many
        self.on_delete = link.on_delete
        self.attname = f"{field}_ids" if many else f"{field}_id"
        self.related_name = link.related.name or f"{source.__name__.lower()}_set"
        self._link = link

    @classmethod
    def all_in(cls, source: type[BaseModel]) -> Iterator[Self]:
        for name, field in source.model_fields.items():
            for kind, metadata in alternatives(hint_of(field)):
                inner = [m for each in parameters(kind) for _, ms in alternatives(each) for m in ms]
                for link in (each for each in metadata + inner if isinstance(each, Link)):
                    yield cls(source, name, link, many=link not in metadata)

    @cached_property
    def target(self) -> Any:
        return self._link.target

    def points_at(self, cls: type) -> bool:
        return self._link.to in (cls, cls.__name__)

    @property
    def may_dangle(self) -> bool:
        return self.on_delete is DO_NOTHING

    @property
    def follows_deletion(self) -> bool:
        return self.on_delete in (CASCADE, SET_NULL)

    @property
    def group_field(self) -> str | None:
        """The field of the child that holds the parent's group."""
        schema = self.target.__schema__
        return schema.group and (
            (self._link.related.group or schema.group) if schema.key else self.field
        )

    def keys(self, child: BaseModel) -> list[Any]:
        value = vars(child)[self.field]
        return [key for key in (value or () if self.many else [value]) if key is not None]

    def identity(self, child: BaseModel, key: Any) -> dict[str, Any]:
        """Return the group and key of the parent that a child names by this key."""
        schema = self.target.__schema__
        group = {schema.group: vars(child)[self.group_field or ""]} if schema.group else {}
        return group | {schema.identity[-1]: key}

    def children(self, parent: BaseModel | Mapping[str, Any]) -> dict[str, Any]:
        """Return the lookups that find the children of a parent, or of its group and key."""
        schema = self.target.__schema__
        values = parent if isinstance(parent, Mapping) else vars(parent)
        group = {str(self.group_field): values[schema.group]} if schema.group and schema.key else {}
        return group | {self.field + "__contains" * self.many: values[schema.identity[-1]]}

    def remember(self, child: BaseModel, key: Any, parent: BaseModel | None) -> None:
        _loaded(child)[self.field, *self.identity(child, key).values()] = parent

    def awaits_parent(self, child: BaseModel) -> bool:
        """Fill in the keys of parents that have been saved since, and say whether any has not."""
        if self.field not in vars(child):
            return False
        if not any(isinstance(key, Unnumbered) for key in self.keys(child)):
            return False
        name = self.target.__schema__.identity[-1]
        keys = [
            (vars(key.parent)[name] or key) if isinstance(key, Unnumbered) else key
            for key in self.keys(child)
        ]
        setattr(child, self.field, keys if self.many else keys[0])
        return any(isinstance(key, Unnumbered) for key in keys)

    def missing(self) -> MissingReference:
        return MissingReference(
            f"{self.source.__name__}.{self.field} refers to a {self.target.__name__} that does not "
            "exist. Save that first, or choose another.",
            (self.field,),
        )

    def __get__(self, child: BaseModel | None, owner: type) -> Any:
        if child is None or self.field not in vars(child):
            # Or pydantic would take this for the default of a subclass's field.
            raise AttributeError(self.field)
        parents = [self._parent(child, key) for key in self.keys(child)]
        if self.many:
            # A tuple, since appending to a list made here would change nothing.
            return tuple(parent for parent in parents if parent is not None)
        if parents == [None] and not self.may_dangle:
            raise getattr(self.target, "DoesNotExist", DoesNotExist)(str(self.missing()))
        return parents[0] if parents else None

    def __set__(self, child: BaseModel, value: Any) -> None:
        setattr(child, self.field, value)

    def install(self) -> None:
        """Give the class `customer`, which is the parent, and `customer_id`, which is its key."""
        setattr(self.source, self.field, self)
        key = property(lambda child: vars(child)[self.field], self.__set__)
        setattr(self.source, self.attname, key)

    def _parent(self, child: BaseModel, key: Any) -> Any:
        if isinstance(key, Unnumbered):
            return key.parent
        if origin := getattr(child, "_origin", None):
            current_store(origin.tenant)
        identity = self.identity(child, key)
        if (name := (self.field, *identity.values())) not in _loaded(child):
            self.remember(child, key, self.target._base_manager.find(**identity))
        return _loaded(child)[name]


def _loaded(child: BaseModel) -> dict[Any, Any]:
    """Return the parents that a document has loaded in the active tenant."""
    try:
        by_tenant = object.__getattribute__(child, "_parents")
    except AttributeError:
        object.__setattr__(child, "_parents", by_tenant := {})
    parents: dict[Any, Any] = by_tenant.setdefault(current_store().tenant, {})
    return parents


def key_hint(target: Any) -> Any:
    schema = target.__schema__
    if len(schema.key) > 1 or not schema.identity:
        raise ImproperlyConfigured(
            f"A Ref holds one value, so {target.__name__} needs a key of one field. Give it "
            "`id: AutoNumber`, and make its present key a UniqueConstraint."
        )
    return bare(hint_of(target.model_fields[schema.identity[-1]]))


@cache
def key_adapter(target: Any) -> TypeAdapter[Any]:
    return TypeAdapter(key_hint(target))
