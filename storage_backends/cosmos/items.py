"""How records are laid out as items, and the container that holds them."""

from typing import Any

from storage_backends.contract import IndexEntry, Record
from storage_backends.errors import StorageError

Item = dict[str, Any]

FORMAT = 1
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
            "format": FORMAT,
            "data": record.value,
            "detail": record.detail,
            "indexes": {name: self.stored(key) for name, key in record.indexes.items()},
            "files": record.files,
        }

    def record(self, item: Item) -> Record:
        _check_format(item)
        return Record(
            key=self.plain(item["id"]),
            value=item["data"],
            detail=item["detail"],
            indexes={name: self.plain(key) for name, key in item["indexes"].items()},
            files=tuple(item["files"]),
            version=item["_etag"],
        )

    def entry(self, row: Item) -> IndexEntry:
        _check_format(row)
        return IndexEntry(self.plain(row["position"]), self.plain(row["id"]), row["data"])

    def plain(self, stored: str) -> str:
        return stored.removeprefix(self._prefix)


def placement_of(scope: str) -> str:
    return scope.rpartition("-")[0]


def _check_format(item: Item) -> None:
    if item["format"] > FORMAT:
        raise StorageError(
            f"A Cosmos DB item has format {item['format']} and this release reads up to {FORMAT}. "
            "Upgrade Freehold."
        )
