"""How records are laid out as items, and the container that holds them.

A query is charged for whole items, whatever it selects. So the largest member of a large detail
lies in an overflow item that no listing reads and that only a change to the member rewrites.
"""

import json
from hashlib import blake2b
from typing import Any

from storage_backends.contract import IndexEntry, Record
from storage_backends.errors import StorageError

Item = dict[str, Any]

# The latest format, and that of an item with no overflow item.
FORMAT, WHOLE_FORMAT = 2, 1
# Above this many characters, a second read for each get costs less than listing them does.
INLINE_UP_TO = 2400
# Where the key begins in an item's id: after a placement's id, a slot and two hyphens.
KEY_OFFSET = 12 + 2 + 2


def container_definition(*, shared: bool) -> dict[str, Any]:
    """Return a container's `partitionKey` and `indexingPolicy`, as both REST APIs spell them."""
    # Alone in a container, a tenant would crowd the one physical partition of its first level.
    paths = ["/tenant", "/scope"] if shared else ["/scope"]
    return {
        "partitionKey": {"paths": paths, "kind": "MultiHash" if shared else "Hash", "version": 2},
        # The id is always indexed and may not be listed. A partition key is not, unless listed.
        "indexingPolicy": {
            "indexingMode": "consistent",
            "automatic": True,
            "includedPaths": [{"path": f"{path}/?"} for path in paths] + [{"path": "/indexes/*"}],
            "excludedPaths": [{"path": "/*"}],
        },
    }


class Layout:
    """Turns one slot's records into items and back."""

    def __init__(self, tenant: str, placement: str, slot: int, *, shared: bool) -> None:
        self._tenant = tenant
        self._scope = f"{placement}-{slot:02}"
        self.partition_key = [tenant, self._scope] if shared else self._scope
        # Logical partitions share their physical partition's index. The prefix keeps a slot's
        # keys together in it, so that no range spans a neighbour's.
        self._prefix = f"{self._scope}-"

    def stored(self, key: str) -> str:
        return self._prefix + key

    def item(self, record: Record) -> Item:
        return {
            "id": self.stored(record.key),
            "tenant": self._tenant,
            "scope": self._scope,
            "format": WHOLE_FORMAT,
            "data": record.value,
            "detail": record.detail,
            "indexes": {name: self.stored(key) for name, key in record.indexes.items()},
            "files": record.files,
        }

    def split(self, record: Record) -> tuple[Item, Item | None]:
        """Return a record's item, and its overflow item if it calls for one."""
        item, detail = self.item(record), record.detail
        # Each index row counts towards a commit's limit, which leaves room in the batch for the
        # overflow item. The key in the search backlog is soon gone, and the room with it.
        has_room = any(not name.endswith("._search") for name in record.indexes)
        start, stop = _largest_member(detail) if has_room and len(detail) > INLINE_UP_TO else (0, 0)
        if stop - start <= INLINE_UP_TO:
            return item, None
        text = detail[start:stop]
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()
        owner = {"tenant": self._tenant, "scope": self._scope, "format": FORMAT, "digest": digest}
        item |= {**owner, "detail": detail[:start] + detail[stop:], "at": start}
        return item, {"id": overflow_id(item["id"]), **owner, "text": text}

    def record(self, item: Item, overflow: Item | None = None) -> Record | None:
        """Return None if the item needs an overflow item, and was not written with this one."""
        _check_format(item)
        detail = item["detail"]
        if "digest" in item:
            if overflow is None or overflow["digest"] != item["digest"]:
                return None
            detail = detail[: item["at"]] + overflow["text"] + detail[item["at"] :]
        return Record(
            key=self.plain(item["id"]),
            value=item["data"],
            detail=detail,
            indexes={name: self.plain(key) for name, key in item["indexes"].items()},
            files=tuple(item["files"]),
            version=version_of(item, item["_etag"]),
        )

    def entry(self, row: Item) -> IndexEntry:
        _check_format(row)
        return IndexEntry(self.plain(row["position"]), self.plain(row["id"]), row["data"])

    def plain(self, stored: str) -> str:
        return stored.removeprefix(self._prefix)


def overflow_id(item_id: str) -> str:
    """Return an id that lies in no slot's range of keys."""
    return f"text-{item_id}"


def version_of(item: Item, etag: str) -> str:
    """Return a record's version, which also tells its next writer what overflow item it has."""
    return f"{etag}|{item['digest']}" if "digest" in item else etag


def etag_and_digest(version: str) -> tuple[str, str]:
    etag, _, digest = version.partition("|")
    return etag, digest


def placement_of(scope: str) -> str:
    return scope.rpartition("-")[0]


def _largest_member(detail: str) -> tuple[int, int]:
    """Return where the longest value in a compact JSON object starts and stops."""
    decode, spans, stop = json.JSONDecoder().raw_decode, [], 0
    try:
        while detail[stop] != "}":
            start = decode(detail, stop + 1)[1] + 1
            stop = decode(detail, start)[1]
            spans.append((start, stop))
    except (ValueError, IndexError):
        return 0, len(detail)
    return max(spans, key=lambda span: span[1] - span[0], default=(0, 0))


def _check_format(item: Item) -> None:
    if item["format"] > FORMAT:
        raise StorageError(
            f"A Cosmos DB item has format {item['format']} and this release reads up to {FORMAT}. "
            "Upgrade Freehold."
        )
