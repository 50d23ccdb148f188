"""Measure what single calls cost and take, to set beside the figures that Freehold plans by."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

from storage_backends import calls
from storage_backends.conformance import insert, record
from storage_backends.contract import Partition, Write
from storage_backends.retry import with_retries

# With its key and system properties, a record of this value is an item of just under 1 KB.
VALUE = '"' + "x" * 600 + '"'


class Measure(NamedTuple):
    action: str
    # Under Strong consistency, from Azure's published charges and the stand-in's for queries.
    estimate: float
    request_units: float
    seconds: float


def measure(partition: Partition) -> Iterator[Measure]:
    """Try each kind of call on an empty partition."""
    first = insert(partition, *(record(f"k{number:02}", VALUE) for number in range(50)))
    actions: list[tuple[str, float, Callable[[], object]]] = [
        ("read 1 KB", 2, lambda: partition.get(first.key)),
        ("list 50", 10, lambda: partition.index_range(None, "k", "l", 50)),
        ("insert 1 KB", 6.5, lambda: partition.commit([Write(None, record("a", VALUE))])),
        ("replace 1 KB", 11, lambda: partition.commit([Write(first, first)])),
    ]
    for action, estimate, call in actions:
        heard: list[calls.Call] = []
        with calls.listen(heard.append):
            with_retries(call)
        done = [each for each in heard if 0 < each.status < 400]
        units, seconds = sum(c.request_units for c in done), sum(c.seconds for c in done)
        yield Measure(action, estimate, units, seconds)


def round_trip(measures: list[Measure]) -> float:
    return median(each.seconds for each in measures)
