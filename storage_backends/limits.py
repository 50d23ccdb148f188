"""One set of limits for every engine, so nothing works on one tier and fails on another."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from storage_backends.contract import Record, Write
from storage_backends.errors import TooLarge

T = TypeVar("T")

# Table Storage takes 512 characters in a row key, which also holds an index's name.
KEY_LENGTH = 420
INDEX_NAME_LENGTH = 80
INDEXES = 8
# Each index row repeats the value, so it is kept small.
VALUE_BYTES = 12_000
# Room for 100,000 four-byte characters. Table Storage counts its 1 MiB an entity in UTF-16.
DETAIL_BYTES = 420_000
# Both services take 100 operations; the fence, the journal entry and a marker need three.
COMMIT_OPERATIONS = 97
# Escaping can double a JSON string, and a Cosmos batch should stay under 1.2 MB.
COMMIT_BYTES = 540_000


def check_record(record: Record) -> None:
    """Raise TooLarge unless every engine can store this record."""
    check_key(max([record.key, *record.indexes.values()], key=len))
    if (size := _bytes(record.value)) > VALUE_BYTES:
        raise TooLarge(
            f"A document's listed fields take {size:,} bytes and the limit is {VALUE_BYTES:,}. "
            "Declare long fields as Detail[...]."
        )
    if (size := _bytes(record.detail)) > DETAIL_BYTES:
        raise TooLarge(
            f"A document's detail fields take {size:,} bytes and the limit is {DETAIL_BYTES:,}. "
            "Keep larger content in a file."
        )


def check_key(key: str) -> None:
    if len(key) > KEY_LENGTH:
        raise TooLarge(
            f"A key encodes to {len(key)} characters and the limit is {KEY_LENGTH}. Shorten the "
            "values of the group, key and indexed fields; a character outside ASCII counts as 5."
        )


def check_commit(writes: Iterable[Write]) -> None:
    """Raise TooLarge unless every engine can apply these writes as one transaction."""
    costs = [(operations(write), size(write)) for write in writes]
    rows, total = map(sum, zip(*costs, strict=True))
    if rows > COMMIT_OPERATIONS or total > COMMIT_BYTES:
        raise TooLarge(
            f"This commit writes {rows} rows and {total:,} bytes, index rows included; the limits "
            f"are {COMMIT_OPERATIONS} and {COMMIT_BYTES:,}. Split it, or use bulk_save()."
        )


def operations(write: Write) -> int:
    """Count the rows that a write touches where index rows are stored apart."""
    old, new = write
    if old is None or new is None:
        return 1 + sum(len(record.indexes) for record in write if record)
    return 1 if old == new else 1 + len(old.indexes.items() | new.indexes.items())


def size(write: Write) -> int:
    """Count the bytes that a write sends, with the value repeated in each index row."""
    record = write.new
    if record is None:
        return len(write.key)
    keys = len(record.key) + sum(
        map(len, [*record.indexes, *record.indexes.values(), *record.files])
    )
    return keys + _bytes(record.value) * (1 + len(record.indexes)) + _bytes(record.detail)


def share(write: Write) -> float:
    return max(operations(write) / COMMIT_OPERATIONS, size(write) / COMMIT_BYTES)


def batches(items: Iterable[T], share_of: Callable[[T], float]) -> Iterator[list[T]]:
    """Pack items, in order, into lists that each fit one commit."""
    batch: list[T] = []
    filled = 0.0
    for item in items:
        share = share_of(item)
        if batch and filled + share > 1:
            yield batch
            batch, filled = [], 0.0
        batch.append(item)
        filled += share
    if batch:
        yield batch


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())
