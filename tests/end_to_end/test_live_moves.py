"""The promise, on the running demo: a workspace moves while people use it."""

import pytest

from tests.support.clients import all_issues, busy, ok
from tests.support.demo import SOAK


@pytest.mark.parametrize("name", ["tables", "cosmos", *["embedded"] * SOAK])
def test_a_workspace_moves_through_every_tier_under_four_clients(demos, name):
    site = demos(name)
    slug = site.workspace("--no-limits")
    api, neighbour = site.api(slug), site.api(site.workspace())
    ok(neighbour.post("projects", json={"key": "WEB", "name": "Theirs"}))
    for title in ("first", "second"):
        ok(neighbour.post("projects/WEB/issues", json={"title": title}))
    theirs = all_issues(neighbour, "WEB")

    with busy([api.another() for _ in range(4)]) as clients:
        for tier in ("bronze", "silver", "gold", "free"):
            before = [client.requests for client in clients]
            site.manage("tenant", "move", slug, "--tier", tier, "--wait")
            assert all(now.requests > then for now, then in zip(clients, before, strict=True))

    shown = site.show(slug)
    assert (shown["tier"], shown["moving"]) == ("free", False)
    assert shown["copied"] > 0
    assert all_issues(neighbour, "WEB") == theirs
