"""An index that older code saved past is not trusted, whatever becomes of Django's transaction."""

from unittest.mock import patch

import pytest
from django.db import transaction

from storage_backends import Document, Index
from storage_backends.documents.document import registry
from tenants.indexes import CatalogIndexes, replay_strikes
from tenants.lifecycle.tasks import start_due_work
from tenants.models import Route

with patch.dict(registry):

    class Older(Document):
        rank: int

        class Meta:
            name, key = "ranked", ["rank"]


with patch.dict(registry):

    class Newer(Document):
        rank: int

        class Meta:
            name, key, indexes = "ranked", ["rank"], [Index("-rank")]


@pytest.fixture(autouse=True)
def _newer_release():
    with patch.dict(registry, ranked=Newer):
        yield


def ranks(workspace):
    with workspace.enter():
        return [each.rank for each in Newer.objects.order_by("-rank")]


def is_trusted(workspace):
    route, [mark] = Route.objects.get(pk=workspace.tenant), Newer.__schema__.marks
    return CatalogIndexes(route.pk, route.indexes).is_complete(mark)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("rollback", [True, False])
def test_index_is_distrusted_until_it_is_rebuilt(profile, acme, neighbour, worker, rollback):
    with transaction.atomic(), acme.enter():
        Newer(rank=1).save()
        assert is_trusted(acme)
        Older(rank=2).save()
        transaction.set_rollback(rollback)
    assert (is_trusted(acme), is_trusted(neighbour)) == (False, True)
    for _ in range(2):
        assert ranks(acme) == [2, 1]
        replay_strikes()
        start_due_work()
        worker.run()
    assert (is_trusted(acme), ranks(acme)) == (True, [2, 1])


def test_strike_outlasts_a_savepoint_in_a_test_cases_transaction(profile, acme):
    with acme.enter(), transaction.atomic():
        Older(rank=2).save()
        transaction.set_rollback(True)
    assert ranks(acme) == [2]
