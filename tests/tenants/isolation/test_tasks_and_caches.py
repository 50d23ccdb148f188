import pytest
from celery import shared_task
from django.core.cache import cache
from django.template import Context, Template

from storage_backends import NoTenant, Unavailable
from tenants.background import for_each_tenant, schedule, tenant_task
from tests.tenants.isolation.views import secret

seen = []


@pytest.fixture(autouse=True)
def forget():
    seen.clear()


@tenant_task
def look_twice():
    seen.append(secret())
    if seen.count(seen[-1]) == 1:
        raise Unavailable("The first try always fails.")


@shared_task
def look_without_a_tenant():
    seen.append(secret())


def look():
    seen.append(secret())


def test_tasks_and_their_retries_run_in_the_tenant_that_asked(pair, worker):
    for workspace in pair:
        with workspace.enter():
            look_twice.delay()
            look_without_a_tenant.delay()
    worker.run()
    assert sorted(seen) == ["acme", "acme", "acme-two", "acme-two", "no tenant", "no tenant"]


def test_a_round_of_all_tenants_enters_each_in_turn(pair, worker, monkeypatch):
    monkeypatch.setattr(schedule, "_sweeps", {})
    for_each_tenant(3600)(look)
    schedule.start_sweeps()
    worker.run()
    assert sorted(seen) == ["acme", "acme-two"]


def test_cache_keys_and_template_fragments_belong_to_one_tenant(pair):
    fragment = Template("{% load cache %}{% cache 60 card %}{{ secret }}{% endcache %}")
    for _ in range(2):
        for workspace in pair:
            with workspace.enter():
                assert cache.get_or_set("card", secret) == workspace.tenant.slug
                assert fragment.render(Context({"secret": secret})) == workspace.tenant.slug
    with pair[0].enter():
        assert fragment.render(Context({"secret": "not cached"})) == "acme"
    with pytest.raises(NoTenant):
        cache.get("card")
    with pytest.raises(NoTenant):
        fragment.render(Context())
