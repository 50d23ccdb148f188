"""Counting a type of document across tenants, with one query for each shared container."""

import json

import pytest

from storage_backends.cosmos import counting
from tenants import Refused, Tenant, count_across_tenants
from tests.storage_backends.cards import Card, Tally
from tests.tenants.provisioning.conftest import manage

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.parametrize("profile", ["cosmos"], indirect=True),
]


@pytest.fixture
def fleet(profile, make_workspace):
    made = {slug: make_workspace(slug) for slug in ("none", "two", "three")}
    made["own"] = make_workspace("own", tier="silver")
    for slug, cards in {"two": 2, "three": 3, "own": 1}.items():
        with made[slug].enter():
            Tally(deck="another type").save()
            for number in range(cards):
                Card(deck=f"deck {number}", number=number).save()
    return made


def counts(*tenants):
    return {answer.tenant.slug: answer.value for answer in count_across_tenants(Card, *tenants)}


def test_a_shared_container_is_counted_by_one_query_in_pages(fleet, cosmos_standin, monkeypatch):
    shared = Tenant.objects.exclude(slug="own")
    cosmos_standin.log.clear()
    assert counts(shared) == {"none": 0, "two": 2, "three": 3}
    assert [call.kind for call in cosmos_standin.log].count("query") == 1
    monkeypatch.setattr(counting, "PAGE", 2)
    lines = map(json.loads, manage("query", f"{Card.__module__}.Card").splitlines())
    found = {line["tenant"]: line["value"] for line in lines}
    assert found == {"none": 0, "two": 2, "three": 3, "own": 1}
    with fleet["two"].enter(), pytest.raises(Refused, match="for operators"):
        count_across_tenants(Card)


def test_a_tenant_that_moves_meanwhile_is_counted_where_it_went(fleet, monkeypatch):
    count = counting.count_by_placement

    def move_then_count(*arguments):
        fleet["two"].move("bronze")
        with fleet["two"].enter():
            Card(deck="later", number=9).save()
        return count(*arguments)

    monkeypatch.setattr(counting, "count_by_placement", move_then_count)
    assert counts() == {"none": 0, "two": 3, "three": 3, "own": 1}
