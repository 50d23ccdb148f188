from collections import Counter

import pytest

from storage_backends.documents import transactions
from tests.storage_backends.simulation import caching
from tests.storage_backends.simulation.accounts import Accounts
from tests.storage_backends.simulation.safeguards import FOR_HEADS, SAFEGUARDS
from tests.storage_backends.simulation.scheduler import Violation
from tests.storage_backends.simulation.world import simulate


@pytest.mark.parametrize("first", [0, 100])
def test_every_history_keeps_the_promise(first):
    seen = Counter()
    for seed in range(first, first + 100):
        try:
            seen += simulate(seed)
        except Violation as broken:
            pytest.fail(f"{broken} Replay: python -m {__package__} --seed {seed} --trace")
    for event in ("moves", "cancels", "commits with a lost reply", "outages with a slot frozen"):
        assert seen[event] >= 10


def test_declarations_hold_in_every_history():
    seen = Counter()
    for seed in range(60):
        try:
            seen += simulate(seed, kind=Accounts)
        except Violation as broken:
            pytest.fail(
                f"{broken} Replay: python -m {__package__} --accounts --seed {seed} --trace"
            )
    for event in (
        "numbers",
        "crashed clients",
        "commits with no fence",
        "commits with a lost reply",
    ):
        assert seen[event] >= 10
    assert min(seen["commits during a long cascade"], seen["commits with spilled totals"]) >= 10


def test_cached_reads_are_never_older_than_their_request():
    seen = sum((simulate(seed, kind=caching.Caching) for seed in range(30)), Counter())
    assert min(seen["answers repaired"], seen["commits with a lost reply"], seen["moves"]) >= 10


@pytest.mark.parametrize("remove", caching.SAFEGUARDS)
def test_a_cached_read_goes_wrong_without_any_one_safeguard(remove, monkeypatch):
    with monkeypatch.context() as patch:
        remove(patch)
        seed = next(n for n in range(500) if "A read gave" in violation_in(n, caching.Caching))
    assert violation_in(seed, caching.Caching) == ""


def test_a_deletion_that_ignores_new_references_leaves_orphans(monkeypatch):
    monkeypatch.setattr(transactions, "_expect_references", lambda *_: None)
    assert any("orphan" in violation_in(seed, Accounts) for seed in range(200))


def test_a_seed_always_gives_the_same_history():
    first, second = [], []
    simulate(1, show=first.append)
    simulate(1, show=second.append)
    assert len(first) > 100
    assert first == second


@pytest.mark.parametrize("remove", [*SAFEGUARDS, *FOR_HEADS])
def test_the_promise_breaks_without_any_one_safeguard(remove, monkeypatch):
    breach, first = (SAFEGUARDS | FOR_HEADS)[remove]
    kind = Accounts if remove in FOR_HEADS else None
    with monkeypatch.context() as patch:
        remove(patch)
        seed = next(seed for seed in range(first, 2000) if breach in violation_in(seed, kind))
    assert violation_in(seed, kind) == ""


def violation_in(seed, kind=None):
    try:
        simulate(seed, kind=kind)
    except Violation as broken:
        return str(broken)
    return ""
