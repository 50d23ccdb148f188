"""Commit markers: proof that a commit landed, with the files and messages that it left behind."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from storage_backends import keys, limits
from storage_backends.calls import in_background
from storage_backends.contract import Record, Write
from storage_backends.errors import ConditionFailed, TooLarge
from storage_backends.files.names import delete_file
from storage_backends.slots import SLOTS, Slot, check_fence
from storage_backends.store import current_store

# No document's name can start with a digit, so this range is free.
PREFIX = keys.CONTENT + keys.part("0receipt")
# Far longer than any request can be delayed, or any download can take.
KEPT_FOR = 24 * 3600
# The value of a marker that a worker inserted to keep its commit from landing.
ABORTED = '{"fence":true}'


def key_for(commit_id: str) -> str:
    return PREFIX + keys.join([int(time.time()), commit_id])


def marker(
    key: str, trash: Iterable[str], messages: Sequence[Any] = (), attempt: int = 0
) -> Record:
    facts = {"messages": messages, "attempt": attempt}
    value = json.dumps({name: each for name, each in facts.items() if each}, separators=(",", ":"))
    if len(value) > limits.VALUE_BYTES:
        raise TooLarge(
            f"This commit's tasks take {len(value):,} bytes and the limit is "
            f"{limits.VALUE_BYTES:,}. Send one task that finds the work, and pass it ids."
        )
    return Record(key, value, json.dumps(sorted(trash)))


def archive(key: str, receipts: Sequence[str], earlier: str) -> Record:
    """Return one marker for the receipts that a head has no more room for."""
    facts = {"receipts": receipts, "earlier": earlier}
    return Record(key, json.dumps(facts, separators=(",", ":")), "[]")


def receipts_in(marker: Record) -> tuple[list[str], str]:
    """Return what archive() was given."""
    facts = json.loads(marker.value)
    return facts["receipts"], facts["earlier"]


def messages_in(marker: Record) -> list[Any]:
    return list(json.loads(marker.value).get("messages", ()))


def attempt_in(marker: Record) -> int:
    return int(json.loads(marker.value).get("attempt", 0))


def trash_in(marker: Record) -> list[str]:
    """Return the files that its commit dropped. They are kept as long as the marker is."""
    return list(json.loads(marker.detail))


def collect_garbage(seconds: float, deliver: Callable[[Any], object] = lambda _: None) -> bool:
    """Delete the active tenant's old markers and the files they list, for about this long.

    `deliver` is first given each message that one still carries. False means: call again.
    During a move it does nothing, and leaves them to the next sweep.
    """
    store = current_store()
    deadline = time.monotonic() + seconds
    store.refresh()
    route = store.route
    if route.target:
        return True
    stop = PREFIX + keys.part(int(time.time() - KEPT_FOR))
    # A refusal by the fence means that a move has begun.
    with in_background(), suppress(ConditionFailed):
        for number in SLOTS:
            slot = Slot(route.source, number)
            while old := slot.partition.key_range(PREFIX, stop, limits.COMMIT_OPERATIONS):
                slot.advance_fence(route.term)
                for record in old:
                    for message in messages_in(record):
                        deliver(message)
                    for name in trash_in(record):
                        delete_file(name, route.source.files)
                deletes = [Write(record, None) for record in old]
                for batch in limits.batches(deletes, slot.partition.share):
                    slot.partition.commit([check_fence(route.term), *batch])
                    route.source.pacer.rest()
                if time.monotonic() > deadline:
                    return False
    return True
