"""Each function takes one safeguard out of the protocol, by patching."""

from dataclasses import replace

from storage_backends import arbiter, commits, slots, store
from storage_backends.contract import Write
from storage_backends.documents.heads import Head
from storage_backends.errors import ConditionFailed
from storage_backends.moves import deeds, journal, purge
from storage_backends.moves.transfer import Transfer
from storage_backends.retry import with_retries
from storage_backends.slots import STATE_KEY, Mode, Slot, State
from tests.storage_backends.simulation.engines import MemoryPartition


def fence_named_by_term(patch):
    """An open slot admits a writer whatever its route."""
    fence_key = slots.fence_key
    patch.setattr(slots, "fence_key", lambda term: fence_key(0))


def writes_chained_on_the_state(patch):
    """A mover's write needs only that the target is still inbound."""

    class WhileInbound(str):
        partition = None

        def __eq__(self, other):
            stored = self.partition.records[STATE_KEY]
            return State.model_validate_json(stored.value).mode is Mode.INBOUND

    def commit(self, state, new, batch):
        version = WhileInbound()
        version.partition = self.target.partition
        return self.target.swap(state.but(version=version), new, batch)

    patch.setattr(Transfer, "_commit", commit)


def state_read_before_the_source(patch):
    """A mover takes the state's version just before it writes."""

    def commit(self, state, new, batch):
        if (fresh := self.target.state()).mode is not Mode.INBOUND:
            raise ConditionFailed(0)
        return self.target.swap(state.but(version=fresh.version), new, batch)

    patch.setattr(Transfer, "_commit", commit)


def journal_named_by_term(patch):
    """All moves share one journal."""
    prefix = journal.prefix
    patch.setattr(journal, "prefix", lambda term: prefix(0))


def readers_check_the_target(patch):
    """Readers stay on the source until the route leaves it."""
    on_target = store.Store._on_target
    patch.setattr(
        store.Store, "_on_target", lambda *args: store._reading.get() is None and on_target(*args)
    )


def writers_finish_a_handover(patch):
    """A writer that finds its slot frozen only waits."""
    patch.setattr(store, "await_handover", lambda transfer: None)


def copy_fence(patch):
    """A copied batch is accepted after the copy stage too."""

    commit = MemoryPartition.commit

    def without_it(self, writes):
        return commit(self, writes[1:] if writes[0].key == slots.COPY_FENCE_KEY else writes)

    patch.setattr(MemoryPartition, "commit", without_it)


def routes_are_confirmed(patch):
    """A request believes the catalog's route."""
    patch.setattr(arbiter, "is_behind", lambda route, cached=False: False)


def store_agrees_to_a_purge(patch):
    """The catalog alone cancels a move, and says which placement is left over."""
    veto = arbiter.veto
    patch.setattr(arbiter, "veto", lambda source, term: veto(source, term) or term < 1000)
    patch.setattr(purge, "confirm_unused", lambda placement, home: None)


def store_agrees_to_an_erasure(patch):
    """A deletion that is due in the catalog goes ahead."""
    erase = deeds.erase
    patch.setattr(deeds, "erase", lambda routes, is_due: erase(routes, lambda deed: True))


def heads_are_swept(patch):
    """A slot is closed by its fence alone."""
    patch.setattr(Slot, "clear_heads", lambda *_: None)


def fence_before_the_sweep(patch):
    """The heads are cleared while the old fence still stands."""

    def advance(slot, term):
        slot.clear_heads(term)
        # The closer stalls here, as any may.
        slot.placement.network.scheduler.sleep(0.05)
        return slot.advance_fence(term)

    patch.setattr(Slot, "advance", advance)


def every_closer_sweeps(patch):
    """A closer that finds the fence advanced, as by a writer, takes the sweep for done."""
    advance = Slot.advance

    def unless_advanced(slot, term):
        state = with_retries(slot.state)
        return advance(slot, term) if state.term < term else state

    patch.setattr(Slot, "advance", unless_advanced)


def only_the_fence_gives_a_term(patch):
    """Any head stands in for the fence, and takes the writer's term."""
    patch.setattr(commits, "_stand_in", lambda heads, term: all(heads))


def no_term_during_a_move(patch):
    """A head takes a term, and stands in, under a route with a target too."""
    patch.setattr(commits, "_term_for_heads", lambda to: to.term)


def head_is_conditional(patch):
    """A head that was read with a term stands in even once that has been cleared."""
    commit = MemoryPartition.commit

    class Swept(str):
        partition = head = None

        def __eq__(self, other):
            stored = self.partition.records[self.head.key]
            return other == self.head.version or stored == slots.with_term(self.head, 0)

    def blindly(self, writes):
        def loosened(old):
            if not (old and old.key.startswith(slots.HEADS)):
                return old
            version = Swept()
            version.partition, version.head = self, old
            return replace(old, version=version)

        return commit(self, [Write(loosened(old), new) for old, new in writes])

    patch.setattr(MemoryPartition, "commit", blindly)


def format_is_raised(patch):
    """A head takes a term in a slot that release 0.1.0 would still move."""
    patch.setattr(Slot, "raise_format", lambda slot: None)


def receipts_are_read(patch):
    """A writer that lost its reply finds no receipt."""
    patch.setattr(Head, "find_receipt", lambda *_: None)


# Each with what must then go wrong, and the seed at which the search for that starts.
SAFEGUARDS = {
    fence_named_by_term: ("A write would be lost", 73),
    writes_chained_on_the_state: ("A write would be lost", 10),
    state_read_before_the_source: ("A write would be lost", 121),
    journal_named_by_term: ("A write would be lost", 319),
    readers_check_the_target: ("A read gave", 4),
    writers_finish_a_handover: ("A request failed with the stores up", 75),
    copy_fence: ("A write would be lost", 49),
}
# The same, for histories in which the catalog goes back.
AGAINST_ROLLBACKS = {
    routes_are_confirmed: ("A read gave", 1),
    store_agrees_to_a_purge: ("No placement holds the tenant", 66),
    store_agrees_to_an_erasure: ("only copy was purged", 14),
}
# The same, for histories with heads.
FOR_HEADS = {
    heads_are_swept: ("A closed term", 0),
    fence_before_the_sweep: ("A closed term", 0),
    every_closer_sweeps: ("A closed term", 3),
    only_the_fence_gives_a_term: ("A closed term", 20),
    no_term_during_a_move: ("A write would be lost", 2),
    head_is_conditional: ("A closed term", 45),
    format_is_raised: ("An older release", 0),
    receipts_are_read: ("applied twice", 63),
}
