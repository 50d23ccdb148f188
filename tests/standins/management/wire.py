"""Replies and refusals, and bodies checked against the REST API's description."""

import json
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


@dataclass
class Reply:
    status: int
    body: dict | bytes = b""
    headers: dict = field(default_factory=dict)

    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


class Refusal(Exception):
    def __init__(self, status, code, message="", **headers):
        super().__init__(message)
        self.status, self.error, self.headers = status, {"code": code, "message": message}, headers

    def reply(self):
        return Reply(self.status, {"error": self.error}, self.headers)


def invalid(message):
    return Refusal(400, "BadRequest", message)


def unknown(what):
    return invalid(f"The management stand-in does not know {what}.")


def missing(what):
    return Refusal(404, "ResourceNotFound", f"{what} was not found.")


def require(condition, message):
    if not condition:
        raise invalid(message)


def only(body, *known):
    """Refuse the properties that are valid on Azure but would have no effect here."""
    if extra := body.keys() - set(known):
        raise unknown(f"the properties {sorted(extra)}")
    return body


def check(value, kind, path="body"):
    """Refuse a value that is not of one of the TypedDicts in an SDK's `types` module."""
    origin, parts = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        fields = _fields(kind)
        require(isinstance(value, dict), f"{path} must be an object.")
        require(value.keys() <= fields.keys(), f"{path} has no {value.keys() - fields.keys()}.")
        needed = {name for name, field in fields.items() if get_origin(field) is Required}
        require(needed <= value.keys(), f"{path} needs {needed}.")
        for name, item in value.items():
            check(item, fields[name], f"{path}.{name}")
    elif origin is Required:
        check(value, parts[0], path)
    elif origin is list:
        require(isinstance(value, list), f"{path} must be an array.")
        for item in value:
            check(item, parts[0], f"{path}[]")
    elif origin is Union and issubclass(parts[-1], Enum):
        require(value in [each.value for each in parts[-1]], f"{path} cannot be {value!r}.")
    elif kind in (str, int, bool):
        require(type(value) is kind, f"{path} must be of type {kind.__name__}.")


@cache
def _fields(kind):
    models = import_module(kind.__module__.replace(".types", ".models"))
    names = vars(models) | vars(import_module(kind.__module__))
    return get_type_hints(kind, localns=names, include_extras=True)


def listing(names):
    return Reply(200, {"value": [{"name": name} for name in sorted(names)]})
