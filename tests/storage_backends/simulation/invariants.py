"""What must hold in the stores after every commit. A later write could hide a breach from users."""

from storage_backends import keys
from storage_backends.moves import journal
from storage_backends.slots import STATE_KEY, Mode, SlotStage, State
from tests.storage_backends.simulation.history import require


def check_commit(route, partition, writes):
    if partition.placement not in (route.source, route.target):
        return
    named = {name for _, new in writes if new for name in new.files}
    require(named <= partition.placement.files.contents.keys(), "A record came before its file.")
    if route.target is None:
        return
    source, target = (
        side.partition(partition.slot).records for side in (route.source, route.target)
    )
    state = State.model_validate_json(target[STATE_KEY].value)
    if modes_changed_by(writes) == (Mode.INBOUND, Mode.OPEN):
        require(not _differences(source, target), "A target opened with other content.")
    elif state.mode is Mode.INBOUND and state.stage not in (SlotStage.COUNT, SlotStage.COPY):
        entries = [
            each for key, each in source.items() if key.startswith(journal.prefix(route.term))
        ]
        lost = _differences(source, target).difference(journal.keys_in(entries))
        require(not lost, f"A write would be lost: the journal does not explain {sorted(lost)}.")


def modes_changed_by(writes):
    if writes[0].key == STATE_KEY and writes[0].old:
        return tuple(State.model_validate_json(record.value).mode for record in writes[0])
    return None


def _differences(source, target):
    return {
        key
        for key in source.keys() | target.keys()
        if key.startswith(keys.CONTENT) and source.get(key) != target.get(key)
    }
