"""Rebuild the catalog's routes from the stores, after a restore of any age or from nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.moves import recovery
from storage_backends.moves.purge import retire
from storage_backends.moves.recovery import Found
from storage_backends.routes import ResolvedRoute
from storage_backends.slots import Deed
from tenants.conf import Core, Lifecycle
from tenants.errors import Refused
from tenants.events import announce
from tenants.exclusion import lock_route
from tenants.lifecycle import erasure
from tenants.lifecycle.creation import add_owner, slug_for
from tenants.lifecycle.deeds import deed_of, record_tenant
from tenants.lifecycle.restores import abandon
from tenants.models import Operation, Placement, Pool, RoomLock, Route, Stage, Tenant
from tenants.moves.cleanup import end_move
from tenants.provisioning import connect
from tenants.provisioning.roster import Label
from tenants.provisioning.survey import Survey, survey_stores
from tenants.routes import route_from

UNCLAIMED = "It was recovered from its storage, and waits for an operator to name its owner."


class Discrepancy(NamedTuple):
    subject: str
    text: str
    needs_person: bool = False


def reconcile(timeout: float, discard: Collection[str] = ()) -> Iterator[Discrepancy]:
    """Put every tenant right, and yield what was notable. Safe to repeat, and on a live site.

    `discard` names placements that a person has judged to be a second, unwanted copy.
    """
    survey = survey_stores(timeout)
    yield from (Discrepancy("storage", problem, True) for problem in survey.problems)
    for stray in survey.strays:
        yield Discrepancy("storage", f"{stray} names no workspace, and was left alone.")
    labels: dict[UUID, list[Label]] = defaultdict(list)
    for label in survey.labels.values():
        labels[label.tenant].append(label)
    # Known tenants go first, since one that was erased gives up its address.
    known = list(Tenant.objects.order_by("created").values_list("pk", flat=True))
    for pk in dict.fromkeys([*known, *labels]):
        case = Case(pk, labels[pk], survey)
        try:
            yield from case.settle(discard)
        except (Refused, Unavailable) as error:
            yield Discrepancy(case.tenant.slug, str(error), True)


def adopt(tenant: Tenant, owner: str) -> None:
    """Give a recovered workspace its owner, and open it. Raises Refused."""
    with transaction.atomic():
        row = Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.ACTIVE)
        if not row.select_for_update().exists() or tenant.memberships.exists():
            raise Refused("Only a recovered workspace, which has no members, can be adopted.")
        email = add_owner(tenant, owner).email
        row.filter(suspension_reason=UNCLAIMED).update(suspended=False, suspension_reason="")
        announce(tenant, "workspace.adopted", f"Recovered the workspace, with {email} as owner")


class Case:
    """One tenant, as the catalog and the stores each have it."""

    def __init__(self, pk: UUID, labels: Sequence[Label], survey: Survey) -> None:
        options = labels[-1].options if labels else {}
        stub = Tenant(pk=pk, slug=f"recovered-{pk.hex[:12]}", state=Tenant.State.LOST, **options)
        row = Tenant.objects.filter(pk=pk).first()
        self.tenant, self.is_new = row or stub, row is None
        self.labels, self.survey = labels, survey
        self.route = Route.objects.filter(pk=pk).first()
        kept = Placement.objects.filter(tenant=pk).exclude(state=Placement.State.PURGED)
        self.placements = {each.pk: each for each in [*map(Label.unsaved, labels), *kept]}
        self.unread: list[Unavailable] = []

    def settle(self, discard: Collection[str]) -> Iterator[Discrepancy]:
        found = [self._inspect(placement) for placement in self.placements.values()]
        found = recovery.finish_moves(found, route_from(self.route) if self.route else None)
        lives = recovery.live_among(found)
        if not lives:
            yield from self._settle_homeless(found)
            return
        home, deed = lives[0], lives[0].arbiter.deed
        if self.tenant.state == Tenant.State.DELETING and erasure.is_due(deed):
            return
        if self.route and deed and deed.restoring:
            # Its command is at work, or else its held job will erase it.
            return
        rivals = []
        for each in lives[1:]:
            if each.placement.id in discard or not recovery.holds_content(each.placement):
                retire(each.placement, even_if_open=True)
            else:
                rivals.append(each.placement.id)
        if deed is None:
            deed = Deed(tenant=self.tenant.pk.hex) if self.is_new else deed_of(self.tenant)
        yield from self._route_to(home, deed, rivals)
        for rival in rivals:
            text = f"Placement {rival} holds a second copy. To purge it, pass --discard {rival}."
            yield Discrepancy(self.tenant.slug, text, True)

    def _inspect(self, placement: Placement) -> Found:
        stored = connect(placement)
        try:
            return recovery.inspect(stored)
        except Unavailable as error:
            # A deleted account does not say so: it refuses, or is silent.
            if placement.stage == Stage.REACHED and not self.survey.lacks(placement):
                self.unread.append(error)
            return Found(stored, [])

    def _route_to(self, home: Found, deed: Deed, rivals: Sequence[str]) -> Iterator[Discrepancy]:
        tenant, home_id = self.tenant, home.placement.id
        term = recovery.take_over(home, self.route.term if self.route else 0)
        if term is None:
            raise Refused("It is switching over to other storage. Run this again.")
        with transaction.atomic():
            lock_route(tenant.pk)
            self._enter()
            # An index may have been struck, or declared, since the backup: all are rebuilt.
            route = Route(tenant=tenant, term=term, source_id=home_id, indexes="")
            route.save()
            self._follow(deed, home_id)
            for move in tenant.moves.filter(ended=None):
                if not (move.in_place and move.source_id == home_id):
                    end_move(move)
            self._keep_only(home_id, rivals)
        recovery.fence(ResolvedRoute(term, home.placement))
        record_tenant(tenant)
        if tenant.state == Tenant.State.RESTORING:
            abandon.enqueue(tenant)
        elif tenant.suspension_reason == UNCLAIMED:
            command = f"tenant adopt {tenant.slug} --owner EMAIL"
            yield Discrepancy(tenant.slug, f"It is recovered, and closed until `{command}`.", True)
        elif self.route is None or self.route.source_id != home_id:
            yield Discrepancy(tenant.slug, f"Its route now leads to placement {home_id}.")

    def _follow(self, deed: Deed, home_id: str) -> None:
        """Make the tenant's row say what its deed and its label do."""
        tenant = self.tenant
        changes: dict[str, object] = {
            "state": Tenant.State.RESTORING if deed.restoring else Tenant.State.ACTIVE,
            "slug": slug_for(tenant, deed.slug or tenant.slug),
            "name": deed.name or tenant.name or tenant.slug,
            "delete_after": self._deletion_date(deed),
            "deletion_problem": "",
        }
        if not (deed.restoring or tenant.memberships.exists()):
            changes |= {"suspended": True, "suspension_reason": UNCLAIMED}
        Tenant.objects.filter(pk=tenant.pk).update(**changes)
        vars(tenant).update(changes)
        tenant.operations.filter(
            kind__in=[Operation.Kind.RESTORE, Operation.Kind.DELETION]
        ).delete()
        if label := self.survey.labels.get(home_id):
            # The tier may have changed in place.
            Placement.objects.filter(pk=home_id).exclude(tier=label.placement["tier"]).update(
                **label.placement
            )

    def _deletion_date(self, deed: Deed) -> datetime | None:
        # A deletion that the catalog lacked gets a whole wait, in which to be seen and cancelled.
        wait = timedelta(seconds=Lifecycle.get().deletion_wait)
        ours = self.tenant.delete_after or timezone.now() + wait
        return max(deed.delete_after, ours) if deed.delete_after else None

    def _keep_only(self, home_id: str, rivals: Sequence[str]) -> None:
        placements = self.tenant.placements
        placements.filter(pk__in=[home_id, *rivals]).update(
            state=Placement.State.READY, stage=Stage.REACHED, purge_after=None
        )
        placements.filter(state__in=[Placement.State.PENDING, Placement.State.READY]).exclude(
            pk__in=[home_id, *rivals]
        ).update(
            state=Placement.State.RETIRED,
            purge_after=timezone.now() + timedelta(seconds=Core.get().retention),
        )
        self._note_dropped(but=[home_id, *rivals])

    def _settle_homeless(self, found: Sequence[Found]) -> Iterator[Discrepancy]:
        tenant, state = self.tenant, Tenant.State
        erased = any(each.states and each.arbiter.erased for each in found)
        if not erased and tenant.state != state.DELETING:
            if self.unread:
                raise self.unread[0]
            if self.survey.problems:
                raise Refused("Its storage was not found, and not all stores could be searched.")
            empty = not any(
                each.states and recovery.holds_content(each.placement) for each in found
            )
            if empty and not self.route and tenant.state in (state.PREPARING, state.RESTORING):
                return
            erased = empty and self.is_new
        with transaction.atomic():
            route = lock_route(tenant.pk)
            if route and self.route and route.term != self.route.term:
                raise Refused("It moved while it was being examined. Run this again.")
            self._enter()
            self._note_dropped()
            if tenant.state == state.DELETING:
                # Any placement that has just been entered has yet to be released.
                deletion = tenant.operations.filter(kind=Operation.Kind.DELETION)
                if self.labels:
                    deletion.update(ended=None, expires=None)
                return
            tenant.moves.filter(ended=None).delete()
            Route.objects.filter(pk=tenant.pk).delete()
            Tenant.objects.filter(pk=tenant.pk).update(state=state.LOST)
            if erased:
                Tenant.objects.filter(pk=tenant.pk).update(delete_after=timezone.now())
        if erased:
            erasure.close(tenant)
            yield Discrepancy(
                tenant.slug, "Its store says that it was deleted, which is now finished."
            )
        else:
            command = f"tenant delete {tenant.slug} --confirm {tenant.slug} --now"
            text = (
                f"No store holds it. Bring its storage back, or `tenant restore-backup "
                f"{tenant.slug} --as SLUG --members`. If it was deleted, `{command}`, "
                "which erases its backups too."
            )
            yield Discrepancy(tenant.slug, text, True)

    def _enter(self) -> None:
        """Enter the tenant, and the placements, pools and accounts that the catalog lacks."""
        RoomLock.take()
        if self.is_new:
            self.tenant.save(force_insert=True)
        for label in self.labels:
            label.enter()
        for pool in Pool.objects.filter(placements__tenant=self.tenant).distinct():
            used = pool.placements.filter(stage__lt=Stage.RELEASED).count()
            Pool.objects.filter(pk=pool.pk).update(used=used, capacity=max(used, pool.capacity))

    def _note_dropped(self, but: Sequence[str] = ()) -> None:
        """Spare a later purge from asking storage that no longer exists."""
        for placement in self.tenant.placements.filter(stage=Stage.REACHED).exclude(pk__in=but):
            if placement.pk in self.placements and self.survey.lacks(placement):
                placement.advance(Stage.EMPTIED)
