"""`tenant reconcile`, after the routes have been put back to how a backup had them."""

import pytest
from django.core.management import CommandError

from tenants.models import Route
from tenants.moves.actions import cancel_move, start_move
from tests.storage_backends.cards import Card
from tests.support.commands import tenant_command


def save_card(workspace, number):
    with workspace.enter():
        Card(deck="A", number=number).save()


def test_a_route_that_is_behind_its_slots_catches_up(acme, neighbour):
    backup = Route.objects.get(pk=acme.tenant.pk)
    cancel_move(start_move(acme.tenant, "gold"))
    save_card(acme, 1)
    backup.save()
    assert tenant_command("reconcile").splitlines() == [
        "acme: its route was behind, and is now up to date.",
        "Every route agrees with its store.",
    ]
    save_card(acme, 2)
    with acme.enter():
        assert Card.objects.filter(deck="A").count() == 2


def test_a_workspace_that_moved_since_is_closed_rather_than_shown_its_old_copy(acme, neighbour):
    backup = Route.objects.get(pk=acme.tenant.pk)
    acme.move("gold")
    backup.save()
    with pytest.raises(CommandError, match=r"attention: acme\."):
        tenant_command("reconcile")
    assert acme.browser().get(acme.url()).status_code == 403
    assert neighbour.browser().get(neighbour.url()).status_code == 200
