from collections import Counter

import pytest

from tests.storage_backends.simulation.rollbacks import Rollbacks
from tests.storage_backends.simulation.safeguards import AGAINST_ROLLBACKS
from tests.storage_backends.simulation.scheduler import Violation
from tests.storage_backends.simulation.world import simulate


def test_nothing_is_lost_whatever_state_the_catalog_goes_back_to():
    seen = Counter()
    for seed in range(40):
        try:
            seen += simulate(seed, kind=Rollbacks)
        except Violation as broken:
            replay = f"python -m {__package__} --rollbacks --seed {seed} --trace"
            pytest.fail(f"{broken} Replay: {replay}")
    for event in ("moves", "cancels", "purges", "lost catalogs", "erasures refused"):
        assert seen[event] >= 3


@pytest.mark.parametrize("remove", AGAINST_ROLLBACKS)
def test_a_rollback_does_harm_without_any_one_safeguard(remove, monkeypatch):
    breach, first = AGAINST_ROLLBACKS[remove]
    with monkeypatch.context() as patch:
        remove(patch)
        seed = next(seed for seed in range(first, 2000) if breach in violation_in(seed))
    assert violation_in(seed) == ""


def violation_in(seed):
    try:
        simulate(seed, kind=Rollbacks)
    except Violation as broken:
        return str(broken)
    return ""
