"""Describe what a document class stores, as JSON. Snapshots hold this, so it is a stored format.

It is read from type hints, in words of its own, since pydantic's schemas change with its version.
"""

import builtins
import dis
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_json, to_jsonable_python

from storage_backends.documents.document import Document
from storage_backends.documents.fields import (
    VALIDATORS,
    alternatives,
    hint_of,
    parameters,
    stored_names,
)
from storage_backends.documents.references import Link, key_hint
from storage_backends.documents.schema import BaseDocument, Schema, portable, spell

Shape = dict[str, Any]

CONSTRAINTS = (
    *("gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places", "uuid_version"),
    *("min_length", "max_length", "pattern", "to_lower", "to_upper", "strip_whitespace"),
)
_VALUE_TYPES = (list, dict, set, frozenset, tuple, str, bytes, int, float, Decimal, timedelta, Enum)


@cache
def describe(document: type[Document]) -> Shape:
    """Return the class's shape, which callers share and so must not change."""
    schema = document.__schema__
    body, stored = _object(document, ()), stored_names(document)
    del body["fields"][stored["revision"]]
    for name in schema.detail_fields:
        body["fields"][stored[name]]["detail"] = True
    upgrades = any("upgrade" in vars(base) for base in document.__mro__ if base is not BaseDocument)
    return {
        "class": document.__name__,
        "version": schema.version,
        **({"upgrade": True} if upgrades else {}),
        "group": schema.group and stored[schema.group],
        "key": [stored[name] for name in schema.key],
        "indexes": [
            " ".join(spell(schema.stored_name(name), down) for name, down in index.columns)
            + " (sparse)" * bool(index.sparse)
            + " (across groups)" * index.across
            for index in schema.indexes + schema.lists
        ],
        **({"declarations": declared} if (declared := _declarations(schema)) else {}),
        **body,
    }


def _declarations(schema: Schema) -> list[str]:
    def named(fields: Iterable[str]) -> str:
        return " ".join(map(schema.stored_name, fields))

    def where(condition: Any) -> str:
        return f" where {to_json(portable(condition)).decode()}" if condition else ""

    return [
        *(f"number {named([each.field])}" for each in schema.counters),
        *(f"unique {named(each.fields)}{where(each.condition)}" for each in schema.uniques),
        *(
            f"total by ({named(t.by)}) sum ({named(t.sum)}){where(t.condition)}"
            for t in schema.totals
        ),
        *(
            f"reference {named([name])} to {each.target.__schema__.name} {each.on_delete.__name__}"
            for name, each in schema.references.items()
        ),
        *([f"expires {named([schema.expires])}"] if schema.expires else []),
    ]


def _object(model: type, within: tuple[Any, ...]) -> Shape:
    declared, config, validators = _fields_of(model), {}, []
    shape: Shape = {}
    if issubclass(model, BaseModel):
        config, decorators = dict(model.model_config), model.__pydantic_decorators__
        validators = [each.info.fields for each in decorators.field_validators.values()]
        if decorators.model_validators:
            shape["validators"] = len(decorators.model_validators)
    shape["fields"], stored = {}, stored_names(model)
    for name, field in declared.items():
        node = _node(hint_of(field), config, (*within, model))
        if count := sum(name in named or "*" in named for named in validators):
            node["field_validators"] = count
        if field.default_factory and not _is_constant(field.default_factory):
            node["default_varies"] = True
        elif not field.is_required():
            node["default"] = _plain(field.get_default(call_default_factory=True))
        shape["fields"][stored[name]] = node
    return shape


def _fields_of(model: type) -> dict[str, FieldInfo]:
    if issubclass(model, BaseModel):
        model.model_rebuild()
        return model.model_fields
    annotations = get_type_hints(model, include_extras=True)
    if is_dataclass(model):
        return {
            each.name: FieldInfo.from_annotated_attribute(annotations[each.name], each)
            for each in fields(model)
        }
    # A TypedDict or a NamedTuple.
    defaults = dict.fromkeys(getattr(model, "__optional_keys__", ()))
    defaults |= getattr(model, "_field_defaults", {})
    return {
        name: FieldInfo.from_annotated_attribute(hint, defaults.get(name, ...))
        for name, hint in annotations.items()
    }


def _node(hint: Any, config: dict[str, Any], within: tuple[Any, ...]) -> Shape:
    if hint in within:
        return {"type": "recursive"}
    if hasattr(hint, "__value__"):
        within = (*within, hint)
    # A reference is stored as its parent's key, and its validator refuses no such key.
    allowed = [
        each
        for kind, metadata in alternatives(hint)
        for link in [next((m for m in metadata if isinstance(m, Link)), None)]
        for each in (alternatives(key_hint(link.target)) if link else [(kind, metadata)])
    ]
    nodes = [
        _type(kind, config, within) | _constraints(metadata, config if kind is str else {})
        for kind, metadata in allowed
        if kind is not NoneType
    ]
    # Python's caches make the order of a union depend on what was imported first.
    node = nodes[0] if len(nodes) == 1 else {"type": "union", "of": sorted(nodes, key=repr)}
    return node | {"null": True} if len(nodes) < len(allowed) else node


def _type(kind: Any, config: dict[str, Any], within: tuple[Any, ...]) -> Shape:
    origin = get_origin(kind) or kind
    if kind in within:
        return {"type": "recursive"}
    if origin is Literal:
        return {"type": "choice", "choices": _plain(set(get_args(kind)))}
    if isinstance(origin, type):
        if issubclass(origin, Enum):
            return {"type": "choice", "choices": _plain(set(origin))}
        has_fields = hasattr(origin, "__total__") or hasattr(origin, "_field_defaults")
        if issubclass(origin, BaseModel) or is_dataclass(origin) or has_fields:
            return {"type": "object", **_object(origin, within)}
    name = getattr(origin, "__name__", type(origin).__name__) + "..." * (... in get_args(kind))
    inner = [_node(each, config, within) for each in parameters(kind)]
    return {"type": name, "of": inner} if inner else {"type": name}


def _constraints(metadata: list[Any], config: dict[str, Any]) -> Shape:
    shape: Shape = {}
    for name in CONSTRAINTS:
        values = [config.get(f"str_{name}"), *(getattr(each, name, None) for each in metadata)]
        value = next((each for each in reversed(values) if each is not None), None)
        if value is not None and value is not False and (name, value) != ("min_length", 0):
            shape[name] = _plain(value)
    if count := sum(isinstance(each, tuple(VALIDATORS.values())) for each in metadata):
        shape["validators"] = count
    return shape


def _plain(value: Any) -> Any:
    match value:
        case BaseModel():
            stored = stored_names(type(value))
            given = [name for name in stored if name in value.model_fields_set]
            return {stored[name]: _plain(getattr(value, name)) for name in given}
        case set() | frozenset():
            return sorted(map(_plain, value), key=repr)
        case list() | tuple():
            return [_plain(each) for each in value]
        case dict():
            return {str(_plain(key)): _plain(each) for key, each in value.items()}
        case date():
            return value.isoformat()
    return to_jsonable_python(
        value, bytes_mode="base64", inf_nan_mode="strings", fallback=lambda v: type(v).__name__
    )


def _is_constant(factory: Any) -> bool:
    """Say whether a default factory always gives the same value.

    Calling it twice would not tell: so does date.today, until midnight.
    """
    if isinstance(factory, FunctionType):
        code, scope = factory.__code__, vars(builtins) | factory.__globals__
        used = [scope.get(name) for name in _globals_in(code)]
        return not (code.co_argcount or code.co_freevars) and all(
            isinstance(each, _VALUE_TYPES) or (isinstance(each, type) and _is_constant(each))
            for each in used
        )
    kind = get_origin(factory) or factory
    if isinstance(kind, type) and (issubclass(kind, BaseModel) or is_dataclass(kind)):
        factories = (field.default_factory for field in _fields_of(kind).values())
        return all(_is_constant(each) for each in factories if each)
    return isinstance(kind, type) and issubclass(kind, _VALUE_TYPES)


def _globals_in(code: CodeType) -> list[str]:
    loads = ("LOAD_GLOBAL", "IMPORT_NAME")
    names = [each.argval for each in dis.get_instructions(code) if each.opname in loads]
    return names + [n for c in code.co_consts if isinstance(c, CodeType) for n in _globals_in(c)]
