"""The contract, files and the catalog in memory. Every call crosses the simulated network."""

from dataclasses import replace
from functools import partial
from itertools import count

from django.core.files.base import ContentFile
from greenlet import getcurrent

from storage_backends import keys
from storage_backends.contract import ANY_VERSION, BasePlacement, IndexEntry, Partition
from storage_backends.errors import ConditionFailed
from storage_backends.retry import with_retries

FENCES = keys.join(["c", "pass"])


class MemoryPlacement(BasePlacement):
    def __init__(self, id, network, watch):
        """`watch(partition, request, writes)` is told of each commit as it is applied."""
        super().__init__(id, MemoryFiles(id, network))
        self.pacer.shared = network.random.random() < 0.25
        self.reads_many_at_once = network.random.random() < 0.75
        self.network, self.watch = network, watch
        self.partitions = {}

    def partition(self, slot):
        return self.partitions.setdefault(slot, MemoryPartition(self, slot))


class MemoryPartition(Partition):
    def __init__(self, placement, slot):
        self.placement, self.slot = placement, slot
        self.records = {}
        self._versions = count()

    def get(self, key):
        return self._call(f"get {key}", lambda: _copy(self.records.get(key)))

    def get_many(self, wanted):
        if not (wanted and self.placement.reads_many_at_once):
            reads = [partial(with_retries, partial(self.get, key)) for key in wanted]
            return self.placement.network.scheduler.in_parallel(reads)
        what = f"get many {' '.join(wanted)}"
        return self._call(what, lambda: [_copy(self.records.get(key)) for key in wanted])

    def list_keys(self, start, stop, limit):
        return [entry.key for entry in self.index_range(None, start, stop, limit)]

    def key_range(self, start, stop, limit):
        def read():
            found = sorted(key for key in self.records if start <= key < stop)
            return [_copy(self.records[key]) for key in found[:limit]]

        return self._call(f"range {start}", read)

    def index_range(self, index, start, stop, limit):
        def read():
            entries = (
                IndexEntry(record.indexes.get(index, "") if index else key, key, record.value)
                for key, record in self.records.items()
            )
            return sorted(each for each in entries if each[0] and start <= each[0] < stop)[:limit]

        return self._call(f"list {index} {start}", read)

    def commit(self, writes):
        request = getcurrent().process.request
        assert len({write.key for write in writes}) == len(writes)

        def apply():
            for position, write in enumerate(writes):
                stored = self.records.get(write.key)
                if (stored is None) != (write.old is None) or (
                    stored and write.old.version not in (stored.version, ANY_VERSION)
                ):
                    raise ConditionFailed(position)
            version = f"{self.placement.id}-{next(self._versions)}"
            for write in writes:
                if write.new:
                    self.records[write.key] = replace(write.new, version=version)
                else:
                    del self.records[write.key]
            # What a writer commits to help with a handover leads with the state or a journal entry.
            is_own = writes[0].key.startswith((FENCES, keys.CONTENT))
            self.placement.watch(self, request if is_own else None, writes)
            return [version if write.new else "" for write in writes]

        named = " ".join(write.key for write in writes)
        return self._call(f"commit {named}", apply, writes=True)

    def share(self, write):
        return 0.5

    def _call(self, what, apply, writes=False):
        where = f"{self.placement.id}/{self.slot}"
        return self.placement.network.call(f"{where} {what}", apply, writes=writes)


class MemoryFiles:
    def __init__(self, id, network):
        self.id, self.network = id, network
        self.contents = {}

    def save(self, name, content):
        data = b"".join(content.chunks())
        self._call(f"save {name}", lambda: self.contents.update({name: data}), writes=True)

    def open(self, name):
        if (data := self._call(f"open {name}", lambda: self.contents.get(name))) is None:
            raise FileNotFoundError(name)
        return ContentFile(data)

    def exists(self, name):
        return self._call(f"exists {name}", lambda: name in self.contents)

    def size(self, name):
        if name not in self.contents:
            raise FileNotFoundError(name)
        return len(self.contents[name])

    def delete(self, name):
        self._call(f"delete {name}", lambda: self.contents.pop(name, None), writes=True)

    def listdir(self, path):
        return [], self._call("list", lambda: sorted(self.contents))

    def _call(self, what, apply, writes=False):
        return self.network.call(f"{self.id}/files {what}", apply, writes=writes, retried=False)


class Catalog:
    def __init__(self, route, network):
        self.route, self.network = route, network

    def read(self):
        return self.network.call("catalog read", lambda: self.route, retried=False)

    def swap(self, old, new):
        def apply():
            if unchanged := self.route.version == old.version:
                self.route = new
            return unchanged

        what = f"catalog swap {old.version} for {new.version}"
        return self.network.call(what, apply, writes=True, retried=False)


def _copy(record):
    return record and replace(record)
