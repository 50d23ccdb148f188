"""Damage to the target between the copy and its verification."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from django.core.files.base import ContentFile

from storage_backends import bulk_save, keys, open_file, save_file
from storage_backends.contract import Write
from storage_backends.moves import mover
from storage_backends.slots import slot_of
from tenants.models import Move, Route
from tenants.moves.actions import start_move
from tenants.provisioning import connect
from tests.storage_backends.cards import Card
from tests.support.commands import tenant_command

pytestmark = pytest.mark.django_db(transaction=True)


def change_a_record(target, partition, record):
    partition.commit([Write(record, replace(record, detail=record.detail.replace("text", "txet")))])
    return record.key


def lose_a_record(target, partition, record):
    partition.commit([Write(record, None)])
    return record.key


def add_a_record(target, partition, record):
    partition.commit([Write(None, replace(record, key=f"{record.key}stray!", indexes={}))])
    return f"{record.key}stray!"


def lose_an_index_row(target, partition, record):
    name, position = min(record.indexes.items())
    match type(target).__name__:
        case "SQLitePlacement":
            with closing(sqlite3.connect(target._path)) as database, database:
                database.execute(
                    "DELETE FROM entries WHERE name=? AND position=?", [name, position]
                )
        case "TablesPlacement":
            target.table.delete_entity(partition._key, f"i{name}!{position}")
        case "CosmosPlacement":
            # The service builds its index from the item.
            others = {other: at for other, at in record.indexes.items() if other != name}
            partition.commit([Write(record, replace(record, indexes=others))])
    return record.key


def change_a_file(target, partition, record):
    target.files.save(record.files[0], ContentFile(b"a pictvre"))
    return record.files[0]


def lose_a_file(target, partition, record):
    target.files.delete(record.files[0])
    return record.files[0]


DAMAGE = [
    change_a_record,
    lose_a_record,
    add_a_record,
    lose_an_index_row,
    change_a_file,
    lose_a_file,
]


def test_damage_fails_the_move_and_leaves_the_source_in_use(profile, acme, worker, monkeypatch):
    with acme.enter():
        picture = save_file(ContentFile(b"a picture"))
        bulk_save(Card(deck="A", number=n, picture=None if n else picture) for n in range(3))
        cards = list(Card.objects.filter(deck="A").with_details())
    source, step, damaged = Route.objects.get().source, mover.step, {}

    def step_then_damage(*arguments):
        progress = step(*arguments)
        if progress.phase is mover.Phase.VERIFYING and damage not in damaged:
            target = connect(move.target)
            partition = target.partition(slot_of(keys.part("A")))
            records = partition.key_range(keys.CONTENT, keys.CONTENT_END, 9)
            damaged[damage] = damage(target, partition, next(r for r in records if r.files))
        return progress

    monkeypatch.setattr(mover, "step", step_then_damage)
    # A move on an emulator is slow, and what is compared is the same on every engine.
    few = [change_a_record, lose_an_index_row, change_a_file]
    for damage in DAMAGE if profile == "embedded" else few:
        move = start_move(acme.tenant, "bronze")
        worker.run()
        move.refresh_from_db()
        assert move.phase == Move.Phase.FAILED, damage.__name__
        assert damaged[damage] not in move.problem
        assert damaged[damage] in tenant_command("culprits", "acme")
        assert Route.objects.filter(source=source, target=None).exists()
        with acme.enter():
            assert list(Card.objects.filter(deck="A").with_details()) == cards
            assert open_file(picture).read() == b"a picture"
            cards[1].save()
