"""Read a backlog's keys in fewer round trips than one each."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from storage_backends import keys
from storage_backends.backoff import patiently
from storage_backends.contract import Partition, Record
from storage_backends.parallel import in_parallel

# Up to this many keys are read one by one, side by side, which takes a single round trip.
FEW_KEYS = 24
SHORTEST_RUN, LONGEST_RUN = 3, 100


def read_keys(partition: Partition, wanted: Sequence[str]) -> list[Record | None]:
    """As get_many, for sorted keys. Those written lately tend to lie together, as an import's do,
    so each run of them is first tried as a range. Otherwise a drain would cost more than the
    commits that it follows, and never catch up.
    """
    if partition.gets_in_bulk or len(wanted) <= FEW_KEYS:
        return partition.get_many(wanted)
    found: dict[str, Record | None] = {}
    for stretch in in_parallel([partial(_read_run, partition, run) for run in _runs(wanted)]):
        found |= stretch
    rest = [key for key in wanted if key not in found]
    found |= zip(rest, partition.get_many(rest), strict=True)
    return [found[key] for key in wanted]


def _runs(wanted: Sequence[str]) -> list[list[str]]:
    by_type = (list(same) for _, same in groupby(wanted, lambda key: key.split(keys.END)[:2]))
    runs = (
        same[at : at + LONGEST_RUN] for same in by_type for at in range(0, len(same), LONGEST_RUN)
    )
    return [run for run in runs if len(run) >= SHORTEST_RUN]


def _read_run(partition: Partition, run: Sequence[str]) -> dict[str, Record | None]:
    """Return those of the keys that a range of twice as many records reaches."""
    limit = 2 * len(run)
    page = patiently(partial(partition.key_range, run[0], keys.just_after(run[-1]), limit))
    reached = page[-1].key if len(page) == limit else run[-1]
    records = {record.key: record for record in page}
    return {key: records.get(key) for key in run if key <= reached}
