"""What every engine must do, word for word the same. Most of it ships, for `doctor` to run."""

import pytest
from django.core.files.base import ContentFile

from storage_backends import calls, conformance
from storage_backends.conformance import insert, listed, record
from storage_backends.errors import ConditionFailed


@pytest.fixture
def partition(place, engine):
    return place(engine).partition(3)


@pytest.mark.parametrize("check", conformance.CHECKS, ids=lambda check: check.__name__)
def test_the_contract_holds(place, engine, check):
    conformance.run(check, map(place(engine).partition, range(16)).__next__)


def test_slots_and_placements_never_see_each_other(place, engine):
    ours, theirs = place(engine), place(engine)
    insert(ours.partition(1), record("a", indexes={"i": "a!"}))
    ours.files.save("secret", ContentFile(b"x"))
    for other in (ours.partition(0), ours.partition(15), theirs.partition(1)):
        assert other.get("a!") is None
        assert listed(other, None) == listed(other, "i") == []
    assert ours.files.listdir("") == ([], ["secret"])
    assert theirs.files.listdir("") == ([], [])


def test_every_round_trip_is_reported_failures_included(partition, engine):
    insert(partition, record("a"))
    heard = []
    with calls.listen(heard.append), pytest.raises(ConditionFailed):  # noqa: PT012
        partition.get("a!")
        listed(partition, None)
        insert(partition, record("a"))
    assert [(call.engine, call.operation) for call in heard] == [
        (engine, "get"),
        (engine, "range"),
        (engine, "commit"),
    ]
