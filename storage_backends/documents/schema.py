"""What a document class declares: its group, key, indexes, constraints and totals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import get_close_matches
from hashlib import sha256
from typing import Any, ClassVar, get_type_hints
from zlib import crc32

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Q, UniqueConstraint
from django.dispatch import Signal
from django.utils.functional import Promise
from django.utils.text import camel_case_to_spaces
from pydantic import AliasChoices, BaseModel, ConfigDict
from pydantic_core import to_json, to_jsonable_python

from storage_backends import envelope, keys, limits, rebuildable
from storage_backends.documents.declarations import (
    AUTOMATIC,
    Counter,
    Tally,
    Total,
    Unique,
    extensions,
)
from storage_backends.documents.fields import (
    alternatives,
    hint_of,
    is_detail,
    is_list,
    stored_name,
)
from storage_backends.documents.heads import LINKS
from storage_backends.documents.references import Reference, registry
from storage_backends.errors import InvalidQuery
from storage_backends.slots import slot_of

# Sent by a document class before this process first reads or writes it. A receiver may refuse.
first_use = Signal()
# A record has one key in an index, so a list's index is several. This is a stored format.
LIST_SHARDS = 8


# A field's name, and whether it sorts descending.
Column = tuple[str, bool]


def column(spelling: str) -> Column:
    return spelling.removeprefix("-"), spelling.startswith("-")


def spell(name: str, descending: bool) -> str:
    return f"-{name}" if descending else name


class Index:
    """An order in which a group's documents can be listed. "-" before a field reverses it.

    Leading fields serve equality filters. A field may be a property of the document. A `sparse`
    index leaves out documents with None in any of its fields, and serves queries that do too.
    One field may be a list: a document is then found under each element. `across_groups` serves
    queries that name no group.
    """

    def __init__(self, *fields: str, sparse: bool = False, across_groups: bool = False) -> None:
        self.across_groups = across_groups
        self.fields = fields
        self.sparse = sparse


@dataclass(frozen=True)
class Order:
    """An index, or with no name the key itself. Its columns end with the key, to break ties."""

    name: str | None
    columns: tuple[Column, ...]
    # The fields in which None keeps a document out.
    sparse: tuple[str, ...] = ()
    # Its name together with all else that decides its rows, since an upgrade may change those.
    mark: str = ""
    # Whether its keys lead with its columns and not with the group, which is then a column.
    across: bool = False
    # For an index on a list: that field, its id among a record's entries, and its links' prefix.
    each: str = ""
    id: str = ""
    prefix: str = ""

    @property
    def has_own_keys(self) -> bool:
        """Say whether records can have keys in this index themselves, which takes a plain name."""
        name = self.shard("") if self.each else str(self.name)
        return len(name) <= limits.INDEX_NAME_LENGTH and name.isascii()

    def shard(self, element: str) -> str:
        """Name the index in which a record may have its own key for a list's encoded element."""
        return f"{self.name}.{crc32(element.encode()) % LIST_SHARDS}"


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, kind) for each in value)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# What each option of Meta must be, and the test of that.
_OPTIONS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "group": ('one field\'s name, such as "project"', lambda v: isinstance(v, str | None)),
    "key": ('a list of field names, such as ["id"]', lambda v: _is_list_of(str, v)),
    "indexes": (
        'a list such as [Index("status", "-added")], with Index from storage_backends',
        lambda v: _is_list_of(Index, v) and all(i.fields and _is_list_of(str, i.fields) for i in v),
    ),
    "name": (
        "an ASCII identifier",
        lambda v: isinstance(v, str) and v.isidentifier() and v.isascii(),
    ),
    "version": ("a whole number from 1", lambda v: type(v) is int and v >= 1),
    "ordering": ('a list such as ["-added"]', lambda v: _is_list_of(str, v)),
    "get_latest_by": ("a field's name, or a list", lambda v: _is_list_of(str, _listed(v))),
    "verbose_name": ("text", lambda v: isinstance(v, str | Promise)),
    "verbose_name_plural": ("text", lambda v: isinstance(v, str | Promise)),
    "constraints": (
        'a list such as [UniqueConstraint(fields=["email"], name="one_email")]. In place of an '
        "expression name a property, and in place of a CheckConstraint write a validator",
        lambda v: _is_list_of(UniqueConstraint, v) and all(each.fields for each in v),
    ),
    "unique_together": (
        'a list such as [("customer", "reference")]',
        lambda v: (
            _is_list_of(str, v)
            or (_is_list_of(object, v) and all(e and _is_list_of(str, e) for e in v))
        ),
    ),
    "totals": (
        'a list such as [Total(by=["status"], sum=["amount"])]',
        lambda v: (
            _is_list_of(Total, v)
            and all(_is_list_of(str, t.by) and _is_list_of(str, t.sum) for t in v)
        ),
    ),
    "cached": ("True or False", lambda v: isinstance(v, bool)),
    "abstract": ("True or False", lambda v: isinstance(v, bool)),
    "rebuildable": ("True or False", lambda v: isinstance(v, bool)),
    "expires": ("the name of a datetime field or property", lambda v: isinstance(v, str | None)),
}


def _mistaken_options(meta: type) -> Iterator[str]:
    for option in dir(meta):
        if option in _OPTIONS:
            expected, fits = _OPTIONS[option]
            if not fits(getattr(meta, option)):
                yield f"Meta.{option} must be {expected}"
        elif not option.startswith("_") and option not in extensions:
            close = get_close_matches(option, _OPTIONS, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(_OPTIONS)}"
            yield f"Meta has no option {option!r} ({advice})"


class BaseDocument(BaseModel):
    """What queries and commits need of a document. `Document` adds the methods that call them."""

    # The length constraint makes pydantic refuse lone surrogates, which JSON cannot hold.
    model_config = ConfigDict(
        extra="forbid",
        validate_assignment=True,
        allow_inf_nan=False,
        str_min_length=0,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )
    # Unlike a pydantic private attribute, a slot is left out of copies and is cheap to fill.
    __slots__ = ("_origin", "_parents")
    __schema__: ClassVar["Schema"]

    # Random, and new with every save. Empty until the first.
    revision: str = ""

    @classmethod
    def upgrade(cls, data: dict[str, Any], version: int) -> dict[str, Any]:
        """Turn the JSON fields of an earlier Meta.version into today's, both by stored name.

        A listing passes no Detail fields. Whatever is left in the result is kept by a save.
        """
        return data

    def first_number(self, field: str) -> int:
        """Return where an AutoNumber starts in this document's group. It never goes back."""
        return 1

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        references = list(Reference.all_in(cls))
        for each in references:
            each.install()
            field = cls.model_fields[each.field]
            field.validation_alias = field.validation_alias or AliasChoices(
                each.field, each.attname
            )
        if references:
            cls.model_rebuild(force=True, raise_errors=False)


def stored_meta(document: type[BaseDocument]) -> type | None:
    """Return the Meta that a class is stored by, or None if it only shares fields."""
    if meta := vars(document).get("Meta"):
        # As in Django, `abstract` is not inherited, and the other options are.
        return None if vars(meta).get("abstract") is True else meta
    key = document.model_fields.get("id")
    if key and AUTOMATIC in key.metadata and not hasattr(document, "__schema__"):
        return type("Meta", (getattr(document, "Meta", object),), {})
    return None


def unstored(document: type) -> str:
    return (
        f"{document.__name__} is abstract, so it is not stored. Give it `id: AutoNumber` or a Meta "
        "with a key, and no Meta.abstract."
    )


class Schema:
    """A document class's Meta, checked. Raises ImproperlyConfigured."""

    def __init__(self, document: type[BaseDocument], meta: type) -> None:
        self.document = document
        self._refuse(list(_mistaken_options(meta)))
        default_name = camel_case_to_spaces(document.__name__).replace(" ", "_")
        self.name: str = vars(meta).get("name", default_name)
        self.version: int = getattr(meta, "version", 1)
        self.version_mark = envelope.version_mark(self.version)
        self.group: str | None = getattr(meta, "group", None)
        fields = document.model_fields
        self.counters = [
            Counter(name, f"{self.name}.{stored}", f"{self.name}.number-{stored}@{self.version}")
            for name, field in fields.items()
            if any(AUTOMATIC in metadata for _, metadata in alternatives(hint_of(field)))
            for stored in [self.stored_name(name)]
        ]
        automatic = [each.field for each in self.counters if each.field == "id"]
        self.key: tuple[str, ...] = tuple(getattr(meta, "key", automatic))
        self.ordering: tuple[str, ...] = tuple(getattr(meta, "ordering", ()))
        self.get_latest_by: tuple[str, ...] = tuple(_listed(getattr(meta, "get_latest_by", ())))
        self.expires: str | None = getattr(meta, "expires", None)
        self.prefix = keys.CONTENT + keys.part(self.name)
        # The mark that says that every writer logs its changes, or "" if it is not cached.
        self.cached = self._mark("_cache.log") if getattr(meta, "cached", False) else ""
        self.by_key = Order(None, tuple((name, False) for name in self.key))
        self.references = {each.field: each for each in Reference.all_in(document)}
        # The references that may not dangle, by their id among a record's entries.
        self.guarded = {
            self._id("r", [name]): each
            for name, each in self.references.items()
            if not each.may_dangle
        }
        orders = [self._order(index) for index in self._with_implied(getattr(meta, "indexes", ()))]
        self.indexes = [order for order in orders if not order.each]
        self.lists = [order for order in orders if order.each]
        # The indexes on lists in which a record has keys itself, as far as the limits allow.
        room = max(0, limits.INDEXES - len(self.indexes))
        self.own_lists = [order for order in self.lists if order.has_own_keys][:room]
        self.uniques = list(map(self._unique, _constraints(meta)))
        self.totals = list(map(self._tally, getattr(meta, "totals", ())))
        self.has_entries = bool(self.lists or self.uniques or self.totals or self.guarded)
        self._columns = {column for index in self.indexes for column in index.columns}
        self._used = False
        self._referrers: tuple[list[Any], list[Reference]] = [], []
        self.detail_fields = [name for name in fields if is_detail(hint_of(fields[name]))]
        self._check()
        if getattr(meta, "rebuildable", False):
            rebuildable.prefixes.add(self.prefix)
        self.extensions: dict[str, Any] = {
            option: build(self, getattr(meta, option))
            for option, build in extensions.items()
            if hasattr(meta, option)
        }
        marked: list[Any] = [*orders, *self.uniques, *self.totals, *self.counters]
        self.marks: frozenset[str] = frozenset(each.mark for each in marked).union(
            map(self._mark, self.guarded),
            filter(None, [self.cached]),
            *(each.marks for each in self.extensions.values()),
        )

    @property
    def referrers(self) -> list[Reference]:
        """The references that point at this class."""
        if (classes := list(registry.values())) != self._referrers[0]:
            every = (each for cls in classes for each in cls.__schema__.references.values())
            self._referrers = classes, [each for each in every if each.points_at(self.document)]
        return self._referrers[1]

    @property
    def uses_head(self) -> bool:
        return bool(self.counters or self.totals or self.guarded or self.cached or self.referrers)

    @property
    def identity(self) -> tuple[str, ...]:
        """The fields that together name one document."""
        return (self.group, *self.key) if self.group else self.key

    def group_of(self, values: Mapping[str, Any]) -> str:
        """Encode a group. Documents that declare none share one."""
        return keys.part(values[self.group] if self.group else None)

    def locate(self, values: Mapping[str, Any]) -> tuple[int, str]:
        """Return the slot and record key of the document with these field values."""
        group = self.group_of(values)
        return slot_of(group), self.prefix + group + keys.join(values[name] for name in self.key)

    def index_keys(self, document: BaseDocument) -> dict[str, str]:
        """Return the document's key in each index that holds it."""
        if not self.indexes:
            return {}
        group = self.group_of(vars(document))
        parts = {c: keys.part(self.value(document, c[0]), c[1]) for c in self._columns}
        return {
            str(index.name): ("" if index.across else group)
            + "".join([parts[c] for c in index.columns])
            for index in self.indexes
            if not (
                index.sparse and any(self.value(document, name) is None for name in index.sparse)
            )
        }

    def positions(self, order: Order, document: BaseDocument) -> dict[str, str]:
        """Return the keys of a document's links in an index on a list, each with its shard."""
        values = {name: self.value(document, name) for name, _ in order.columns}
        start = order.prefix + ("" if order.across else self.group_of(vars(document)))
        rows = [values | {order.each: element} for element in values[order.each] or ()]
        return {
            start + "".join(parts.values()): order.shard(parts[order.each])
            for row in rows
            if all(row[name] is not None for name in order.sparse)
            for parts in [{name: keys.part(row[name], down) for name, down in order.columns}]
        }

    def value(self, document: BaseDocument, name: str) -> Any:
        """Return a field or property as it is stored: a reference is its parent's key."""
        return vars(document)[name] if name in self.references else getattr(document, name)

    def is_expired(self, document: BaseDocument) -> bool:
        moment = self.value(document, self.expires) if self.expires else None
        return moment is not None and moment <= datetime.now(UTC)

    def label(self, values: Mapping[str, Any]) -> str:
        named = ", ".join(f"{name}={values[name]!r}" for name in self.identity)
        return f"{self.document.__name__}({named})"

    def check_field(self, name: str) -> None:
        if not self.has(name):
            raise InvalidQuery(f"{self.document.__name__} has no field or property {name!r}.")

    def stored_name(self, name: str) -> str:
        """Return the name that a field is stored under. A property goes by its own."""
        field = self.document.model_fields.get(name)
        return stored_name(name, field) if field else name

    def use(self, cls: type) -> None:
        """Raise ImproperlyConfigured unless this class may read and write these records."""
        self.check_class(cls)
        if not self._used:
            first_use.send(cls)
            self._used = True

    def check_class(self, cls: type) -> None:
        if cls is not self.document:
            parent = self.document.__name__
            raise ImproperlyConfigured(
                f"{cls.__name__} has no Meta, so it would be stored as {parent}. Move what it adds "
                f"into {parent}, which has any records that it saved, or give it a Meta to make it "
                "a new, empty type."
            )

    def _with_implied(self, declared: Sequence[Index]) -> list[Index]:
        """Add the indexes that references, Meta.ordering and Meta.expires need."""
        indexes = list(declared)
        wanted = [
            (name, bool(self.group) and each.may_dangle)
            for name, each in self.references.items()
            if name != self.group
        ]
        for name, across in wanted:
            led = [i for i in indexes if i.across_groups == across and i.fields[0] == name]
            by_key = self.key[:1] == (name,) and not across
            if not by_key and not any(len(i.fields) == 1 or not i.sparse for i in led):
                indexes.append(Index(name, across_groups=across))
        ordering = tuple(each for each in self.ordering if column(each)[0] != self.group)
        served = [self.key, *(i.fields for i in indexes if not (i.sparse or i.across_groups))]
        if all(self.has(column(each)[0]) for each in ordering) and not any(
            (*fields, *self.key)[: len(ordering)] == ordering for fields in served
        ):
            indexes.append(Index(*ordering))
        if self.expires:
            same = ((self.expires,), bool(self.group))
            if not any((each.fields, each.across_groups) == same for each in indexes):
                indexes.append(Index(self.expires, sparse=True, across_groups=bool(self.group)))
        return indexes

    def _order(self, index: Index) -> Order:
        columns = [column(field) for field in index.fields]
        named = tuple(name for name, _ in columns)
        across = index.across_groups and bool(self.group)
        columns += [(n, False) for n in (self.identity if across else self.key) if n not in named]
        stored = [spell(self.stored_name(name), down) for name, down in columns[: len(named)]]
        name = ".".join([self.name, *stored, *["0all"] * across])
        mark = f"{name}{'?' if index.sparse else ''}@{self.version}"
        order = Order(name, tuple(columns), named if index.sparse else (), mark, across)
        if each := self._list_among(named):
            id = self._id("l", [], name)
            return replace(
                order, mark=self._mark(id), each=each, id=id, prefix=LINKS + id + keys.END
            )
        return order

    def _unique(self, constraint: UniqueConstraint) -> Unique:
        if self.group and self.group not in constraint.fields:
            self._refuse(
                [
                    f"a value can be unique only within a group, so add {self.group!r} to the "
                    f"unique fields {list(constraint.fields)}. For the whole workspace, keep the "
                    "value in a class that has no group"
                ]
            )
        given: Any = constraint
        fields = tuple(name for name in given.fields if name != self.group)
        distinct = given.nulls_distinct is not False
        id = self._id("u", fields, distinct, portable(given.condition))
        custom = given.violation_error_message is not given.default_violation_error_message
        message = given.get_violation_error_message if custom else None
        return Unique(id, self._mark(id), fields, given.condition, distinct, message)

    def _tally(self, total: Total) -> Tally:
        by, sums = tuple(total.by), tuple(total.sum)
        id = self._id("t", by + sums, len(by), portable(total.condition))
        return Tally(id, self._mark(id), by, sums, total.condition, self._list_among(by))

    def _id(self, kind: str, fields: Sequence[str], *more: object) -> str:
        """Name a declaration briefly, since every record that it covers repeats the name."""
        facts = to_json([self.name, list(map(self.stored_name, fields)), *more])
        return kind + sha256(facts).hexdigest()[:7]

    def _mark(self, id: str) -> str:
        return f"{self.name}.{id}@{self.version}"

    def _list_among(self, names: Sequence[str]) -> str:
        lists = [name for name in names if is_list(self.hint(name))]
        if len(lists) > 1:
            self._refuse([f"an index or total can go by one list, and not by all of {lists}"])
        return lists[0] if lists else ""

    def hint(self, name: str) -> Any:
        """Return the type of a field or property, as far as it is known yet."""
        if field := self.document.model_fields.get(name):
            return hint_of(field)
        with suppress(AttributeError, NameError):
            return get_type_hints(getattr(self.document, name).fget).get("return", Any)
        return Any

    def has(self, name: str) -> bool:
        return name in self.document.model_fields or isinstance(
            getattr(self.document, name, None), property
        )

    def _check(self) -> None:
        fields = self.document.model_fields
        orders = self.indexes + self.lists
        indexed = [name for index in orders for name, _ in index.columns]
        indexed += [name for each in self.uniques for name in each.fields]
        indexed += [name for each in self.totals for name in each.by + each.sum]
        indexed += [each.field for each in self.counters]
        problems = [
            *(f"{name!r} is not a field" for name in self.identity if name not in fields),
            *(f"{name!r} is not a field or property" for name in indexed if not self.has(name)),
            *(
                f"{name!r} is a Detail field, so it cannot be a key or be indexed"
                for name in self.detail_fields
                if name in (*self.identity, *indexed)
            ),
            *(
                f"the Detail field {name!r} needs a default"
                for name in self.detail_fields
                if fields[name].is_required()
            ),
            *(
                f"the index {index.name} needs a name of at most {limits.INDEX_NAME_LENGTH} "
                "ASCII characters"
                for index in self.indexes
                if not index.has_own_keys
            ),
        ]
        if len(self.indexes) > limits.INDEXES:
            problems.append(f"a document has at most {limits.INDEXES} indexes")
        if len({index.name for index in orders}) < len(orders):
            problems.append("two indexes have the same fields")
        if any(each.field == self.group for each in self.counters):
            problems.append(
                "an AutoNumber counts within a group, so it cannot name the group. Use a UUID"
            )
        if self.expires and self.totals:
            problems.append(
                "a total cannot follow the clock, so remove Meta.totals or Meta.expires"
            )
        if not (self.name.isidentifier() and self.name.isascii()):
            problems.append("Meta.name must be an ASCII identifier")
        self._refuse(problems)

    def _refuse(self, problems: list[str]) -> None:
        if problems:
            raise ImproperlyConfigured(f"{self.document.__name__}: {'; '.join(problems)}.")


def _constraints(meta: type) -> list[UniqueConstraint]:
    together = getattr(meta, "unique_together", ())
    sets: Any = [together] if together and _is_list_of(str, together) else together
    implied = [UniqueConstraint(fields=fields, name="together") for fields in sets]
    return [*getattr(meta, "constraints", ()), *implied]


def portable(part: Any) -> Any:
    """Return a value, such as a condition, as JSON that is the same in every process."""
    match part:
        case Q():
            return [part.connector, part.negated, *map(portable, part.children)]
        case BaseDocument() if part.revision:
            # A stored document stays the same one when it is edited.
            return part.__schema__.locate(vars(part))[1]
        case BaseModel():
            return portable({name: vars(part).get(name) for name in part.model_fields_set})
        case Mapping():
            return sorted(([portable(k), portable(v)] for k, v in part.items()), key=repr)
        case set() | frozenset():
            return sorted(map(portable, part), key=repr)
        case list() | tuple():
            return list(map(portable, part))
    return to_jsonable_python(part, bytes_mode="base64", fallback=str)


def schema_of(key: str) -> Schema | None:
    """Return the schema of the document with this record key, if this release has its class."""
    cls = registry.get(key.split(keys.END, 2)[1].replace("_5f", "_"))
    return cls.__schema__ if cls else None


def group_in(key: str) -> str:
    """Return the encoded group in a document's record key."""
    return key.split(keys.END, 3)[2] + keys.END
