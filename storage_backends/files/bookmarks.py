"""A scan's checkpoint, kept among the tenant's files, since a record's key can hold content."""

from contextlib import suppress
from typing import Generic, TypeVar

from django.core.files.base import ContentFile
from django.core.files.storage import Storage
from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)


class Bookmark(Generic[M]):
    """No record names its file, so a move leaves it behind and the scan has to start again."""

    def __init__(self, files: Storage, name: str, model: type[M]) -> None:
        self._files, self._name, self._model = files, f"bookmark-{name}", model

    def read(self) -> M | None:
        with suppress(FileNotFoundError), self._files.open(self._name) as content:
            return self._model.model_validate_json(content.read())
        return None

    def write(self, checkpoint: M) -> None:
        self._files.save(self._name, ContentFile(checkpoint.model_dump_json().encode()))

    def delete(self) -> None:
        self._files.delete(self._name)
