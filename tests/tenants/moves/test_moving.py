"""Moves through the catalog and the Celery tasks."""

import json
import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import CommandError
from django.utils import timezone

from storage_backends import bulk_save
from tenants import Refused, Role
from tenants.management.actions import moves as cli
from tenants.models import Move, Placement, Route
from tenants.models.moves import STALLED_AFTER
from tenants.moves.actions import cancel_move, start_move
from tenants.moves.cleanup import purge_retired_placements
from tenants.moves.estimates import estimate_move
from tenants.provisioning import close_pool
from tests.storage_backends.cards import Card
from tests.support.commands import tenant_command

pytestmark = pytest.mark.django_db(transaction=True)


def deal(workspace, title):
    with workspace.enter():
        bulk_save(Card(deck=deck, number=n, title=title) for deck in "AB" for n in range(5))


def titles(workspace):
    with workspace.enter():
        return [card.title for card in Card.objects.filter(deck__in=["A", "B"])]


def test_a_workspace_goes_up_the_tiers_and_back(profile, acme, neighbour, worker, configure):
    configure(RETENTION=0)
    deal(acme, "ours")
    deal(neighbour, "theirs")
    tiers = ["bronze", "silver", "gold", "free"] if profile == "embedded" else ["gold", "free"]
    for tier in tiers:
        tenant_command("move", "acme", "--tier", tier)
        assert json.loads(tenant_command("show", "acme", "--json"))["moving"]
        worker.run()
        purge_retired_placements()
        worker.run()
        shown = json.loads(tenant_command("show", "acme", "--json"))
        assert (shown["tier"], shown["moving"]) == (tier, False)
        assert shown["copied"] >= 10
        assert (titles(acme), titles(neighbour)) == (["ours"] * 10, ["theirs"] * 10)
    assert acme.tenant.placements.filter(state=Placement.State.PURGED).count() == len(tiers)


def test_a_cancelled_move_makes_room_for_another(acme, worker):
    move = start_move(acme.tenant, "gold")
    with pytest.raises(Refused, match="already moving"):
        start_move(acme.tenant, "silver")
    cancel_move(move)
    start_move(acme.tenant, "silver")
    worker.run()
    assert [move.phase for move in acme.tenant.moves.all()] == [
        Move.Phase.DONE,
        Move.Phase.CANCELLED,
    ]


def test_the_terminal_shows_an_estimate_a_missing_worker_and_the_pause(acme, worker, monkeypatch):
    deal(acme, "ours")

    def stall():
        Move.objects.update(heartbeat=timezone.now() - STALLED_AFTER)

    # Between its looks at the move: no worker comes, then nothing changes, then one does it all.
    waits = iter([stall, lambda: None, worker.run])
    monkeypatch.setattr(cli, "time", SimpleNamespace(sleep=lambda _: next(waits)()))
    shown = tenant_command("move", "acme", "--tier", "gold", "--wait")
    for line in ("Free to Gold", "take a few seconds", "No worker", "longest write pause was"):
        assert shown.count(line) == 1

    tenant_command("move", "acme", "--tier", "free")
    assert "stays on Gold" in tenant_command("cancel-move", "acme")
    _, cancelled, done = tenant_command("moves", "acme").splitlines()
    assert re.search(r"Gold to Free +Cancelled .* none$", cancelled)
    assert re.search(r"Free to Gold +Done +1\d .* ms$", done)


def test_an_admin_follows_a_move_in_the_browser_and_an_owner_cancels_it(acme, neighbour):
    move, admin = start_move(acme.tenant, "gold"), acme.browser(Role.ADMIN)
    started = timezone.now() - timedelta(seconds=90)
    Move.objects.update(phase="copying", total=2000, copied=1000, started=started)
    path = f"settings/plan/moves/{move.pk}/"
    assert "1,000 of 2,000 records copied, about 3 minutes left" in admin.get(acme.url(path)).text
    assert neighbour.browser().post(neighbour.url(f"{path}cancel/")).status_code == 404
    assert admin.post(acme.url(f"{path}cancel/")).status_code == 403
    plan = acme.browser().post(acme.url(f"{path}cancel/"), follow=True).text
    assert "Longest write pause" in plan
    assert Move.objects.get().phase == Move.Phase.CANCELLED
    assert admin.get(acme.url(path)).headers["HX-Refresh"] == "true"


def test_an_estimate_goes_by_the_latest_move_of_its_kind(acme, neighbour, worker):
    start_move(acme.tenant, "gold")
    worker.run()
    start = timezone.now()
    times = {"started": start + timedelta(seconds=60), "ended": start + timedelta(seconds=160)}
    Move.objects.update(total=10_000, requested=start, **times)
    assert estimate_move(neighbour.tenant, "gold", records=30_000) == timedelta(seconds=360)


def test_a_workspace_moves_within_its_tier_out_of_a_closed_pool(acme, worker):
    deal(acme, "ours")
    close_pool(pool := acme.tenant.placements.get().pool)
    start_move(acme.tenant, "free")
    worker.run()
    now = Route.objects.get().source
    assert (now.tier, now.pool != pool, titles(acme)) == ("free", True, ["ours"] * 10)


def test_a_tier_that_differs_only_in_limits_is_changed_in_place(configure, make_workspace, worker):
    storage = {"engine": "sqlite", "isolation": "file"}
    configure(RETENTION=0, TIERS=[{"name": "small", **storage}, {"name": "large", **storage}])
    deal(acme := make_workspace("acme"), "ours")
    move = start_move(acme.tenant, "large")
    with pytest.raises(Refused):
        cancel_move(move)
    worker.run()
    purge_retired_placements()
    worker.run()
    assert Move.objects.get().phase == Move.Phase.DONE
    assert (Placement.objects.get().tier, titles(acme)) == ("large", ["ours"] * 10)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["move", "acme", "--tier", "free"], "already on Free"),
        (["move", "acme", "--tier", "tin"], "Choose one of"),
        (["cancel-move", "acme"], "not moving"),
        (["show", "nowhere"], "no workspace"),
        (["create", "acme", "--owner", "a@example.com"], "already has"),
        (["create", "Acme!", "--owner", "a@example.com"], "lowercase"),
        (["create", "other", "--owner", "nobody"], "not an email"),
        (["token", "acme", "--user", "a@example.com"], "not a member"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(acme, arguments, reason):
    with pytest.raises(CommandError, match=reason):
        tenant_command(*arguments)
