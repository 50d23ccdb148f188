"""Document classes that last for one test."""

from unittest.mock import patch

from pydantic import create_model

from storage_backends import Document
from storage_backends.documents.document import registry


def declare(meta=(), base=Document, upgrade=False, class_name="Note", **fields):
    """Return a class with an `id` for a key. A field is a hint, or a hint and a default."""
    # Under a base of its own, so that its mistakes can be asked for apart from any other's.
    parent = create_model("Fields", __base__=base, **{"id": int} | fields)
    options = {"key": ["id"], "__qualname__": f"{class_name}.Meta"} | dict(meta)
    body = {"Meta": type("Meta", (), options), "__module__": __name__, "__qualname__": class_name}
    if upgrade:
        body["upgrade"] = classmethod(lambda cls, data, version: data)
    with patch.dict(registry, clear=True):
        return type(class_name, (parent,), body)
