"""How a record is laid out in a table. This is a stored format.

    RowKey "r" + key                    Format, Value, Detail0, Detail1..., Indexes, Files
    RowKey "i" + index + "!" + position Key, Value

A Detail chunk is a string if it is ASCII, and otherwise binary UTF-8.
Index rows repeat the value, so a listing is one query, and change in the record's transaction.
"""

import json
from collections.abc import Iterator
from typing import Any

from azure.core import MatchConditions
from azure.data.tables import TableEntity, UpdateMode

from storage_backends.contract import ANY_VERSION, Record, Write
from storage_backends.errors import Unavailable

FORMAT = 1
RECORD_PREFIX = "r"
# A property holds 64 KiB, and a character takes up to four bytes.
CHUNK = 16_000

Operation = tuple[str, dict[str, Any], dict[str, Any]]


def index_prefix(index: str) -> str:
    return f"i{index}!"


def record_from(entity: TableEntity) -> Record:
    if entity["Format"] != FORMAT:
        raise Unavailable(f"A row has format {entity['Format']}; this release reads {FORMAT}.")
    chunks: list[str] = []
    while (chunk := entity.get(f"Detail{len(chunks)}")) is not None:
        chunks.append(chunk if isinstance(chunk, str) else chunk.decode())
    return Record(
        key=entity["RowKey"].removeprefix(RECORD_PREFIX),
        value=entity["Value"],
        detail="".join(chunks),
        indexes=json.loads(entity.get("Indexes", "{}")),
        files=tuple(entity.get("Files", "").split()),
        version=str(entity.metadata["etag"]),
    )


def operations_for(partition: str, write: Write) -> Iterator[Operation]:
    """Yield the record's own operation, which carries the condition, then its index rows'."""
    old, new = write
    entity = {"PartitionKey": partition, "RowKey": RECORD_PREFIX + write.key}
    condition = {}
    if old and old.version != ANY_VERSION:
        condition = {"etag": old.version, "match_condition": MatchConditions.IfNotModified}
    if new is None:
        yield "delete", entity, condition
    elif old is None:
        yield "create", entity | _properties(new), {}
    else:
        yield "update", entity | _properties(new), {"mode": UpdateMode.REPLACE, **condition}

    old_rows, new_rows = _index_rows(old), _index_rows(new)
    for row in old_rows.keys() - new_rows.keys():
        yield "delete", {"PartitionKey": partition, "RowKey": row}, {}
    for row, properties in new_rows.items():
        if properties != old_rows.get(row):
            entity = {"PartitionKey": partition, "RowKey": row, **properties}
            yield "upsert", entity, {"mode": UpdateMode.REPLACE}


def _properties(record: Record) -> dict[str, Any]:
    properties: dict[str, Any] = {"Format": FORMAT, "Value": record.value}
    for number, start in enumerate(range(0, len(record.detail), CHUNK)):
        chunk = record.detail[start : start + CHUNK]
        # As text, an emoji is sent as twelve bytes, and Azurite holds that against the 1 MiB.
        properties[f"Detail{number}"] = chunk if chunk.isascii() else chunk.encode()
    if record.indexes:
        properties["Indexes"] = json.dumps(record.indexes, separators=(",", ":"))
    if record.files:
        properties["Files"] = " ".join(record.files)
    return properties


def _index_rows(record: Record | None) -> dict[str, dict[str, str]]:
    if record is None:
        return {}
    properties = {"Key": record.key, "Value": record.value}
    return {index_prefix(name) + at: properties for name, at in record.indexes.items()}
