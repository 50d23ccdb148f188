"""Dump and load the active tenant's documents as JSON, in the layout of Django's fixtures."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pydantic
from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile

from storage_backends.documents.codec import STORED, codec_of
from storage_backends.documents.document import Document, registry
from storage_backends.documents.drafts import Draft
from storage_backends.documents.records import why
from storage_backends.errors import MissingReference, StorageError
from storage_backends.uploads import open_file, save_file


class InvalidFixture(StorageError):
    """A fixture cannot be found or read, or a label names no document class."""


def dump_fixture(stream: IO[str], *labels: str) -> None:
    """Write the documents of these apps or classes, such as "shelf.Book", or of all."""
    separator = ""
    stream.write("[")
    for model in dict.fromkeys(m for label in labels or [""] for m in _classes(label)):
        for document in model._base_manager.scan().order_by().with_details():
            draft = Draft(document)
            entry = {"model": model._meta.label_lower, "fields": draft.fields}
            if draft.files:
                entry["files"] = {name: _encoded(name) for name in draft.files}
            stream.write(f"{separator}\n{json.dumps(entry, indent=2, ensure_ascii=False)}")
            separator = ","
    stream.write("\n]\n")


def load_fixtures(*names: str | Path) -> int:
    """Save each fixture's documents over any with the same keys, and return how many there were.

    A name is a path, or a file in FIXTURE_DIRS or an app's fixtures/. All are read before any is
    saved, and a child may come before its parent.
    """
    documents = [document for name in names for document in _read(_find(name))]
    waiting = _save_ready(documents)
    # What is left refers in a circle, or to nothing. Optional references wait for a second save.
    postponed = [(document, _take_optional_references(document)) for document in waiting]
    for document in _save_ready(waiting):
        _save(document)
    for document, references in postponed:
        vars(document).update(references)
        _save(document)
    return len(documents)


def _classes(label: str) -> list[type[Document]]:
    found = [
        model
        for model in registry.values()
        if label.lower() in ("", model._meta.app_label, model._meta.label_lower)
        # The library's own records, and whatever else is rebuilt, stay out.
        and not model.__module__.startswith("storage_backends.")
        and not getattr(model.__schema__, "derived", False)
    ]
    if label and not found:
        raise InvalidFixture(f"{label!r} names no document class. Write it as APP or APP.CLASS.")
    return found


def _encoded(name: str) -> str:
    with open_file(name) as content:
        return b64encode(content.read()).decode()


def _find(name: str | Path) -> Path:
    folders = [Path(app.path, "fixtures") for app in apps.get_app_configs()]
    for folder in [Path(), *map(Path, settings.FIXTURE_DIRS), *folders]:
        for path in (folder / name, folder / f"{name}.json"):
            if path.is_file():
                return path
    raise InvalidFixture(f"There is no fixture {name}, here, in FIXTURE_DIRS or in an app.")


def _read(path: Path) -> Iterator[Document]:
    place = str(path)
    try:
        for number, entry in enumerate(json.loads(path.read_bytes()), 1):
            place = f"{path}, entry {number}"
            yield _document(entry)
    except pydantic.ValidationError as error:
        raise InvalidFixture(f"{place}: {why(error)}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InvalidFixture(
            f'{place} is not JSON of the form [{{"model": "app.class", "fields": {{...}}}}].'
        ) from error


def _document(entry: dict[str, Any]) -> Document:
    [model], fields = _classes(entry["model"]), dict(entry["fields"])
    codec, identity = codec_of(model), model.__schema__.identity
    if (pk := entry.get("pk")) is not None:
        values = [pk] if len(identity) == 1 else pk
        fields |= zip(map(codec.names.get, identity), values, strict=True)
    known = {*codec.names, *codec.names.values()} - {"revision"}
    if (unknown := fields.keys() - known) and model.model_config.get("extra") != "allow":
        raise InvalidFixture(f"{model.__name__} has no field {unknown.pop()!r}.")
    text = json.dumps(fields)
    for name, content in entry.get("files", {}).items():
        text = text.replace(name, save_file(ContentFile(b64decode(content, validate=True))))
    document: Document = codec.validator.validate_json(text, context=STORED)
    document.model_fields_set.update(model.__schema__.detail_fields)
    return document


def _save_ready(documents: list[Document]) -> list[Document]:
    """Save those whose parents are stored, or come to be, and return the others."""
    while True:
        waiting = []
        for document in documents:
            try:
                _save(document)
            except MissingReference:
                waiting.append(document)
        if len(waiting) in (0, len(documents)):
            return waiting
        # Backwards, so that a chain in either order takes two rounds.
        documents = waiting[::-1]


def _save(document: Document) -> None:
    identity = {name: vars(document)[name] for name in document.__schema__.identity}
    stored = document._base_manager.find(**identity)
    if stored:
        vars(stored).update(vars(document), revision=stored.revision)
    # As loaddata does, this passes over a class's own save().
    Document.save(stored or document)


def _take_optional_references(document: Document) -> dict[str, Any]:
    taken = {}
    for name, reference in document.__schema__.references.items():
        info = type(document).model_fields[name]
        if reference.many or not info.is_required():
            taken[name] = vars(document)[name]
            vars(document)[name] = [] if reference.many else info.default
    return taken
