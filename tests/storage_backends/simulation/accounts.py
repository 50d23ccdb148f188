"""A world whose clients use declarations: numbers, unique values, references and totals.

After every commit, the derived records are compared with what the stored documents call for.
"""

import json
from collections import Counter
from contextlib import nullcontext, suppress
from types import SimpleNamespace

from django.db.models import CASCADE, PROTECT
from django.dispatch import Signal

from storage_backends import (
    AutoNumber,
    Conflict,
    ConstraintError,
    Document,
    Index,
    OutcomeUnknown,
    ProtectedError,
    Ref,
    Total,
    Unavailable,
    atomic,
    bulk_save,
    keys,
    transact,
)
from storage_backends.documents import heads, upkeep
from storage_backends.slots import HEADS, STATE_KEY, Slot, State, term_of
from storage_backends.store import current_store
from tests.storage_backends.simulation.clients import Client
from tests.storage_backends.simulation.history import require
from tests.storage_backends.simulation.world import World

GROUP = keys.part(None)


class Holder(Document):
    name: str
    email: str

    class Meta:
        key = ["name"]
        unique_together = ["email"]


class Charge(Document):
    id: AutoNumber
    holder: Ref[Holder, CASCADE]
    # Random, so that a charge that is stored twice is noticed.
    token: str
    amount: int
    tags: list[str]

    class Meta:
        indexes = [Index("tags")]
        totals = [Total(by=["tags"], sum=["amount"])]


class Lien(Document):
    holder: Ref[Holder, PROTECT]
    # The number that the block which saved this was given for its charge, and that charge's token.
    charge: int
    token: str

    class Meta:
        key = ["token"]


class Clerk(Client):
    def anything(self):
        self.dawdle()
        acts = [self.enrol, self.charge, self.edit, self.remove, self.tidy, self.add_up]
        with suppress(ConstraintError, ProtectedError, Conflict):
            try:
                self.random.choices(acts, [3, 6, 2, 4, 1, 1])[0]()
            except OutcomeUnknown:
                require(self.request.lost_a_reply, "An outcome was left unknown.")
            except Unavailable:
                # A client that dies holding the numbers keeps the others waiting for a while.
                self.request.excused |= self.world.seen["crashed clients"] > 1
                raise

    def everything(self):
        require(upkeep.finish_deletions(60), "A deletion would not finish.")
        require(not heads.read_head(current_store(), GROUP).deleting, "A deletion was left.")
        self.add_up()

    def enrol(self):
        name = self.random.choice("abc")
        holder = Holder.objects.find(name=name) or Holder(name=name, email="")
        holder.email = self.random.choice("wxyz")
        holder.save()

    def charge(self):
        way = self.random.choice(["alone", "bulk", "atomic", "transact"])
        holder = self.random.choice("abc")
        charges = [self.new_charge(holder) for _ in range(2 if way == "bulk" else 1)]

        def work():
            charges[0].save()
            if self.random.random() < 0.3:
                Lien(holder=holder, charge=charges[0].id, token=charges[0].token).save()

        began = self.world.scheduler.now
        try:
            if way == "atomic":
                with atomic():
                    work()
            elif way == "transact":
                transact(None, work)
            else:
                bulk_save(charges)
        except OutcomeUnknown:
            raise
        except (ConstraintError, Conflict, Unavailable) as error:
            slow = self.world.scheduler.now - began > heads.HOLD_SECONDS - 1
            require(slow or not isinstance(error, Conflict), "A race on a head reached the caller.")
            self.world.refused.update(each.token for each in charges)
            require(not self.world.refused & self.world.numbers.keys(), "A refused save landed.")
            raise
        for each in charges:
            require(self.world.numbers.get(each.token) == each.id, "A save got the wrong number.")

    def new_charge(self, holder):
        token = self.world.scheduler.token_hex(4)
        return Charge(
            holder=holder, token=token, amount=self.random.randint(1, 9), tags=self.tags()
        )

    def tags(self):
        return self.random.sample("pqrstu", self.random.randint(0, 2))

    def edit(self):
        if charge := self.pick(Charge):
            charge.tags, charge.amount = self.tags(), self.random.randint(1, 9)
            charge.holder_id = self.random.choice([charge.holder_id, "a"])
            charge.save()

    def remove(self):
        if document := self.pick(self.random.choice([Holder, Holder, Charge, Lien, Lien])):
            document.delete()

    def tidy(self):
        upkeep.finish_deletions(1)

    def add_up(self):
        tally = Charge.__schema__.totals[0]
        found = {
            cell.values[0]: (cell.count, cell.sums["amount"])
            for cell in heads.cells(current_store(), tally, GROUP)
        }
        require(found in self.world.totals[self.totals_at :], f"The totals were never {found}.")

    def serve(self, work):
        self.totals_at = len(self.world.totals) - 1
        super().serve(work)

    def pick(self, cls):
        return self.random.choice(cls.objects.page(20).items or [None])


class Accounts(World):
    client = Clerk

    def __init__(self, seed, show):
        super().__init__(seed, show)
        # By token, the number that each charge was stored under; and those that were refused.
        self.numbers, self.refused = {}, set()
        self.totals = [{}]
        # By partition, the term below which a closer has come to rely on no commit landing.
        self.closed_below = Counter()

    def install(self, patch):
        super().install(patch)
        patch.setattr(heads, "CELLS_IN_A_HEAD", 2)
        patch.setattr("storage_backends.documents.entries.OWN_KEYS", 1)
        patch.setattr(heads, "RECEIPTS_IN_A_HEAD", 2)
        advance = Slot.advance

        def close(slot, term):
            state = advance(slot, term)
            self.closed_below[slot.partition] = max(self.closed_below[slot.partition], term)
            terms = (term_of(r) for k, r in slot.partition.records.items() if k.startswith(HEADS))
            require(not any(0 < each < term for each in terms), "A closed term is left in a head.")
            return state

        patch.setattr(Slot, "advance", close)
        small = SimpleNamespace(COMMIT_OPERATIONS=4)
        patch.setattr("storage_backends.documents.deletions.limits", small)
        # Clients finish deletions, in place of a task.
        patch.setattr("storage_backends.documents.transactions.deletion_begun", Signal())
        # Each client is a process of its own.
        for module in ("derived", "transactions"):
            patch.setattr(
                f"storage_backends.documents.{module}.fair_lock", lambda *_: nullcontext()
            )

    def provoke(self, what):
        pass

    def watch(self, partition, request, writes):
        super().watch(partition, request, writes)
        self.check_terms(partition, writes)
        if not (request and any(write.key.startswith(keys.CONTENT) for write in writes)):
            return
        for old, new in writes:
            if new and not old and new.key.startswith(Charge.__schema__.prefix):
                charge = json.loads(new.value)
                require(charge["id"] == len(self.numbers) + 1, "A number was skipped or reused.")
                require(charge["token"] not in self.numbers, "A save was applied twice.")
                require(charge["token"] not in self.refused, "A refused save landed.")
                self.numbers[charge["token"]] = charge["id"]
                self.seen["numbers"] += 1
        self.check(partition.records)

    def check_terms(self, partition, writes):
        state = partition.records[STATE_KEY]
        if writes[0] == (None, state) and partition.placement is self.placements[0]:
            # The first placement is as release 0.1.0 left it.
            state.value = state.value.replace('"format":2', '"format":1')
        for _, new in writes:
            if new and new.key.startswith(HEADS) and (term := term_of(new)):
                self.seen["commits with no fence"] += writes[0].key.startswith(keys.CONTENT)
                require(term >= self.closed_below[partition], "A closed term was written under.")
                older = State.model_validate_json(state.value).format < 2
                require(not older, "An older release could close this slot with no sweep.")

    def check(self, records):
        def under(prefix):
            return {k: json.loads(r.value) for k, r in records.items() if k.startswith(prefix)}

        holders, charges, liens = (under(cls.__schema__.prefix) for cls in (Holder, Charge, Lien))
        head = heads.Head.of(records.get(HEADS + GROUP))
        self.seen["commits during a long cascade"] += bool(head.deleting)
        self.seen["commits with spilled totals"] += bool(head.spills)

        require(len({each["email"] for each in holders.values()}) == len(holders), "A duplicate.")
        claimed = sorted(each["key"] for each in under(heads.CLAIMS).values())
        require(claimed == sorted(holders), "The claims differ from the holders.")
        linked = Counter(each["key"] for each in under(heads.LINKS).values())
        linked.update(k for k in charges for name in records[k].indexes if ".tags." in name)
        wanted = Counter(key for key, each in charges.items() for _ in each["tags"])
        require(linked == wanted, "The links differ from the tags.")

        names = {each["name"] for each in holders.values()}
        going = {identity["name"] for _, identity in head.deleting.values()}
        require(not names & going, "A parent came back while it was being deleted.")
        require({each["holder"] for each in liens.values()} <= names, "PROTECT let a parent go.")
        require({each["holder"] for each in charges.values()} <= names | going, "An orphan.")
        for lien in liens.values():
            require(
                self.numbers.get(lien["token"]) == lien["charge"], "A block had the wrong number."
            )

        totals, kept = {}, Counter()
        for each in charges.values():
            for tag in each["tags"]:
                count, amount = totals.get(tag, (0, 0))
                totals[tag] = count + 1, amount + each["amount"]
        for key, (_, count, amount, _) in [*head.cells.items(), *under(heads.CELLS).items()]:
            kept.update({(key[-2], 0): count, (key[-2], 1): int(amount)})
        expected = {(tag, at): each[at] for tag, each in totals.items() for at in (0, 1)}
        require({k: n for k, n in kept.items() if n} == expected, "A total is wrong.")
        self.totals.append(totals)
