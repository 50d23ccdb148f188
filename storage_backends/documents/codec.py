"""Read and write a document class's stored JSON, which is not the JSON that it shows.

Aliases, excluded fields and masked secrets are for output. A codec is built from the class's own
core schema with those taken out, so it runs at pydantic's speed and leaves the class as it is.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import (
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    SchemaValidator,
    core_schema,
    to_json,
)

from storage_backends.documents.fields import fields_of, is_sparse, stored_name, stored_names
from storage_backends.envelope import Fields

# The validation context of a document that is read from its stored form.
STORED = {"stored": True}
SECRETS = (Secret, SecretStr, SecretBytes)
# The key of an object that stands for bytes, where their model's own encoding loses them.
BYTES = "$base64"

Node = dict[str, Any]
_CLASSES = ("model", "dataclass", "typed-dict")


class Codec:
    def __init__(self, model: type[BaseModel]) -> None:
        model.model_rebuild()
        self.names = stored_names(model)
        self._sparse = {
            self.names[n]: f.default for n, f in fields_of(model).items() if is_sparse(f)
        }
        schema = model.__pydantic_core_schema__
        own = next(node for node in _nodes(schema) if node.get("cls") is model)
        config: Any = {**own.get("config", {}), "ser_json_inf_nan": "constants"}
        self.has_serializers = any(map(_has_own_serializer, _nodes(schema)))
        # A prebuilt validator or serializer is a nested class's own, without these changes.
        self.validator = SchemaValidator(_rewrite(schema, _reading), config, _use_prebuilt=False)
        self._declared, self._plain = (
            SchemaSerializer(_rewrite(schema, change), config, _use_prebuilt=False)
            for change in (_writing, _writing_plainly)
        )

    def dump(self, model: BaseModel, *, plain: bool = False, only: str | None = None) -> Fields:
        """Return JSON values by stored name. `plain` leaves out the application's serializers."""
        fields: Fields = (self._plain if plain else self._declared).to_python(
            model,
            mode="json",
            include={only} if only else None,
            by_alias=True,
            round_trip=True,
            exclude_computed_fields=True,
            warnings=False,
        )
        fields.pop(self.names["revision"], None)
        for name, default in self._sparse.items():
            if fields.get(name, ...) is default:
                del fields[name]
        return fields


codec_of = cache(Codec)


def _nodes(schema: Any) -> list[Node]:
    nodes: list[Node] = []

    def note(node: Node) -> Node:
        nodes.append(node)
        return node

    _rewrite(schema, note)
    return nodes


def _rewrite(part: Any, change: Callable[[Node], Any]) -> Any:
    """Copy a core schema, passing each node through `change`, innermost first."""
    if type(part) in (list, tuple):
        return type(part)(_rewrite(each, change) for each in part)
    if not isinstance(part, dict):
        return part
    if not isinstance(part.get("type"), str):
        return {name: _rewrite(each, change) for name, each in part.items()}
    holders = ("schema", "fields", "choices", "steps", "definitions", "serialization")
    return change({k: _rewrite(v, change) if k.endswith(holders) else v for k, v in part.items()})


def _reading(node: Node) -> Any:
    # Fields that only newer code knows are skipped here, and kept when the document is saved.
    if node.get("extra_behavior") == "forbid":
        node["extra_behavior"] = "ignore"
    if node["type"] == "bytes":
        ref = node.pop("ref", None)
        text = core_schema.typed_dict_field(core_schema.str_schema())
        decoded = core_schema.no_info_after_validator_function(
            lambda tagged: b64decode(tagged[BYTES]), core_schema.typed_dict_schema({BYTES: text})
        )
        choices: Any = [node, core_schema.chain_schema([decoded, node])]
        return core_schema.union_schema(choices, mode="left_to_right", ref=ref)
    if node["type"] == "tagged-union" and not callable(tag := node["discriminator"]):
        paths = _paths(tag)
        node["discriminator"] = [[key] for key in _keys_of(paths[0][0], node["choices"])] + paths
    if node["type"] not in _CLASSES or "cls" not in node:
        return node

    config = node["config"] = {
        **node.get("config", {}),
        "validate_by_alias": True,
        "loc_by_alias": False,
    }
    if config.get("extra_fields_behavior") == "forbid":
        config["extra_fields_behavior"] = "ignore"
    keys = stored_names(node["cls"])
    renamed = {
        key: name
        for name, field in fields_of(node["cls"]).items()
        if (key := stored_name(name, field)) != name
    }
    for name, field in _fields(node).items():
        # An alias comes last: data may have been stored under it before the field had this name.
        key = name if name in renamed.values() else keys.get(name, name)
        if key != name or "validation_alias" in field:
            field["validation_alias"] = [[key], [name], *_paths(field.get("validation_alias", key))]
    if not renamed:
        return node
    # Renamed before the class's own validators see them, and as JSON, which strict types need.
    ref = node.pop("ref", None)
    return core_schema.no_info_before_validator_function(
        partial(_rename, renamed), core_schema.json_schema(node), ref=ref
    )


def _rename(renamed: dict[str, str], data: Any) -> Any:
    if isinstance(data, dict):
        taken = renamed.values()
        data = {renamed.get(k, k): v for k, v in data.items() if k in renamed or k not in taken}
    return to_json(data)


def _paths(alias: Any) -> Any:
    """Return an alias in its general form: a list of paths, to be tried in turn."""
    if isinstance(alias, str):
        return [[alias]]
    return alias if isinstance(alias[0], list) else [alias]


def _keys_of(name: str, choices: dict[Any, Node]) -> list[str]:
    """Return what a union's members store their discriminator as."""
    keys = []
    for node in choices.values():
        while "cls" not in node and "schema" in node:
            node = node["schema"]
        if "cls" in node:
            keys.append(stored_names(node["cls"]).get(name, name))
    return list(dict.fromkeys(keys))


def _fields(node: Node) -> dict[str, Node]:
    """Return the fields of a class's node, which lie beneath its validators."""
    if node.get("root_model"):
        return {}
    while node["type"] not in ("model-fields", "dataclass-args", "typed-dict"):
        if "schema" not in node:
            return {}
        node = node["schema"]
    fields = node["fields"]
    return fields if isinstance(fields, dict) else {field["name"]: field for field in fields}


def _writing(node: Node) -> Node:
    if node["type"] in _CLASSES and "cls" in node:
        node["config"] = {**node.get("config", {}), "ser_json_inf_nan": "constants"}
        keys = stored_names(node["cls"])
        for name, field in _fields(node).items():
            field["serialization_alias"] = keys.get(name, name)
            field.pop("serialization_exclude", None)
            field.pop("serialization_exclude_if", None)
    if _author(own := node.get("serialization", {})) == "pydantic.types":
        own["function"] = partial(_reveal, own["function"])
    return node


def _writing_plainly(node: Node) -> Node:
    if _has_own_serializer(node):
        del node["serialization"]
        # A secret's node has this type, and would now be masked.
        if node["type"] == "json-or-python":
            node["serialization"] = core_schema.wrap_serializer_function_ser_schema(
                lambda value, serialize: _reveal(serialize, value)
            )
    if node["type"] == "bytes":
        node.setdefault("serialization", core_schema.plain_serializer_function_ser_schema(_tag))
    # An object cannot be a key.
    if (keys := node.get("keys_schema", {})).get("serialization", {}).get("function") is _tag:
        del keys["serialization"]
    return _writing(node)


def _has_own_serializer(node: Node) -> bool:
    """Pydantic's do not count: they are how paths, URLs and the like become JSON at all."""
    return "serialization" in node and not _author(node["serialization"]).startswith("pydantic.")


def _author(serializer: Node) -> str:
    return getattr(serializer.get("function"), "__module__", None) or ""


def _reveal(serialize: Callable[..., Any], value: Any, *arguments: Any) -> Any:
    if not isinstance(value, SECRETS):
        return serialize(value, *arguments)
    secret = value.get_secret_value()
    return _tag(secret) if isinstance(secret, bytes) else secret


def _tag(value: Any) -> Fields:
    if not isinstance(value, bytes):
        raise PydanticSerializationUnexpectedValue("Expected bytes.")
    return {BYTES: b64encode(value).decode()}
