"""Each way of serving a request gets its own tenant's data or an error, on every engine."""

import asyncio
from threading import Thread

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient, Client
from django.urls import get_script_prefix

from tenants import Role, Tenant
from tests.tenants.isolation.views import secret


def test_new_threads_and_pools_have_no_tenant(pair):
    seen = []
    with pair[0].enter():
        thread = Thread(target=lambda: seen.append(secret()))
        thread.start()
        thread.join()
    assert seen == ["no tenant"]
    for workspace in pair:
        assert workspace.browser().get(workspace.url("pooled/")).text == "no tenant"


def test_interleaved_async_views_and_streams_each_keep_their_tenant(pair):
    clients = [AsyncClient(), AsyncClient()]
    for client, workspace in zip(clients, pair, strict=True):
        client.force_login(workspace.membership().user)

    async def visit(client, workspace):
        page = await client.get(workspace.url("asynchronous/"))
        stream = await client.get(workspace.url("streamed_asynchronously/"))
        return [page.content, *[chunk async for chunk in stream.streaming_content]]

    async def both():
        return await asyncio.gather(*map(visit, clients, pair))

    assert async_to_sync(both)() == [[b"acme"] * 3, [b"acme-two"] * 3]


def test_streams_read_in_turn_on_one_thread_each_keep_their_tenant(pair):
    first, second = (iter(each.browser().get(each.url("streamed/"))) for each in pair)
    for _ in range(2):
        assert [next(first), secret(), next(second)] == [b"acme", "no tenant", b"acme-two"]
    # Read to the end, which closes them. Closing sets context variables, and Python 3.11 can
    # crash when the garbage collector does that in the middle of another variable's `set`.
    assert [*first, *second] == []


def test_a_request_that_raised_leaves_nothing_behind(pair):
    acme, neighbour = pair
    with pytest.raises(RuntimeError):
        acme.browser().get(acme.url("broken/"))
    assert (secret(), get_script_prefix()) == ("no tenant", "/")
    assert neighbour.browser().get(neighbour.url("plain/")).text == "acme-two"


def test_only_present_members_of_an_open_workspace_get_in(pair):
    acme, neighbour = pair
    page, api = acme.url("plain/"), acme.url("api/plain")
    browser, token = acme.browser(Role.MEMBER), acme.api(Role.MEMBER)
    assert browser.get(page).text == token.get(api).text == "acme"

    # Each slug starts the other, or is started by it.
    assert browser.get(neighbour.url("plain/")).status_code == 404
    assert token.get(neighbour.url("api/plain")).status_code == 404
    assert neighbour.browser().get(page).status_code == 404
    assert neighbour.api().get(api).status_code == 404
    assert Client().get(page).status_code == 302

    Tenant.objects.filter(slug="acme").update(suspended=True)
    assert browser.get(page).status_code == token.get(api).status_code == 403
    assert neighbour.browser().get(neighbour.url("plain/")).text == "acme-two"

    Tenant.objects.filter(slug="acme").update(suspended=False)
    acme.membership(Role.MEMBER).delete()
    assert (browser.get(page).status_code, token.get(api).status_code) == (404, 401)


def test_a_forged_host_chooses_no_workspace(pair, configure, settings):
    acme, _ = pair
    browser = acme.browser()
    assert browser.get(acme.url("plain/"), HTTP_HOST="forged.example").status_code == 400
    forwarded = {"X-Forwarded-Host": "acme-two.testserver"}
    assert browser.get(acme.url("plain/"), headers=forwarded).text == "acme"

    settings.ALLOWED_HOSTS = ["*"]
    configure(RESOLVERS=["path", "subdomain", "domain"])
    for path in ("/plain/", acme.url("plain/"), "/accounts/login/"):
        assert browser.get(path, HTTP_HOST="forged.example").status_code == 404
        assert browser.get(path, HTTP_HOST="acme-two.testserver").status_code == 302
    assert acme.api().get("/api/plain", HTTP_HOST="acme-two.testserver").status_code == 404
