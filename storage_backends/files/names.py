"""A file's name is random, and ends with a digest by which any copy can be checked."""

import re
import secrets
from contextlib import suppress
from hashlib import sha256
from typing import Any

from django.core.files import File
from django.core.files.storage import Storage

from storage_backends.signals import file_deleted

PATTERN = r"^[0-9a-f]{24}-[0-9a-f]{32}$"
DIGEST_LENGTH = 32


def name_for(content: "File[Any]") -> str:
    return f"{secrets.token_hex(12)}-{digest_of(content)[:DIGEST_LENGTH]}"


def prefix_of(name: str) -> str:
    """Return the random part of a name, which says nothing of the content."""
    return name.partition("-")[0]


def is_name(name: str) -> bool:
    return re.fullmatch(PATTERN, name) is not None


def matches(name: str, digest: str) -> bool:
    """Say whether content with this SHA-256 is what the name stands for."""
    return name.endswith(digest[:DIGEST_LENGTH])


def is_intact(storage: Storage, name: str) -> bool:
    if not storage.exists(name):
        return False
    with storage.open(name) as content:
        return matches(name, digest_of(content))


def copy_file(name: str, source: Storage, target: Storage) -> None:
    """Make sure that the target has the file. Raises FileNotFoundError if neither has."""
    if not target.exists(name):
        with source.open(name) as content:
            target.save(name, content)


def delete_file(name: str, *storages: Storage) -> None:
    """Delete each copy of one of the active tenant's files, and announce the room that it frees."""
    size = 0
    for storage in storages:
        with suppress(FileNotFoundError):
            size = storage.size(name)
            storage.delete(name)
    file_deleted.send(None, name=name, size=size)


def digest_of(content: "File[Any]") -> str:
    digest = sha256()
    for chunk in content.chunks():
        digest.update(chunk)
    return digest.hexdigest()
