"""scripts/soak runs this on default timings, on more engines and with more kills."""

import time
from collections import Counter

import pytest

from storage_backends import keys
from storage_backends.slots import slot_of
from tests.end_to_end.faults.cluster import Cluster
from tests.end_to_end.faults.proxy import FAULTS
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY
from tests.support.clients import PROJECTS, all_issues, busy, ok
from tests.support.demo import SOAK, Api

BUSY_SLOT = slot_of(keys.part(PROJECTS[0]))


class Unhurried(Api):
    """Leaves some of the processor to the emulator, which is far slower than the service."""

    def request(self, *args, **options):
        time.sleep(0.4)
        return super().request(*args, **options)


def moments(source):
    """Return, in order, a pattern for a store request that belongs to each part of a move."""
    busy_slot = rf"{source}-(?:{BUSY_SLOT:x}|{BUSY_SLOT:02})\b".encode()
    every = {
        "making the target's slots": rb"inbound",
        "counting": rb"stage\W+copy",
        "copying": rb"^POST(?!.*inbound).*c!copy!",
        "verifying": rb"stage\W+catch_up",
        "handing over": rb"mode\W+open\W+term\W+\d+\W+pause\W+\d+\.0*[1-9]",
        "a busy slot frozen": rb"^(?=.*" + busy_slot + rb").*mode\W+frozen",
    }
    skipped = () if SOAK else ("counting", "handing over")
    return {name: pattern for name, pattern in every.items() if name not in skipped}


@pytest.fixture(params=["tables", "cosmos", "hybrid"] if SOAK else ["tables"])
def cluster(request, tmp_path, postgres, redis_url, storage_accounts):
    accounts = {"STORAGE_ACCOUNTS": storage_accounts}
    if request.param != "tables":
        endpoint = request.getfixturevalue("cosmos_standin").endpoint(LOCAL_ACCOUNT)
        accounts["COSMOS_ACCOUNTS"] = {"shared": {"endpoint": endpoint, "key": LOCAL_KEY}}
    with Cluster(tmp_path, postgres(), redis_url, hurried=not SOAK) as cluster:
        cluster.start(request.param, **accounts)
        yield cluster


@pytest.mark.timeout(1800 if SOAK else 400)
def test_a_move_outlives_killed_workers_a_flushed_broker_and_a_bad_network(cluster):
    site = cluster.site
    slug = site.workspace("--no-limits")
    api = site.api(slug)
    [source] = cluster.sql("SELECT source_id FROM tenants_route")
    files = {}

    with busy([Unhurried(api.root, api.token) for _ in range(4 if SOAK else 2)]) as clients:
        ok(api.post("projects", json={"key": "DOC", "name": "Files"}))
        ok(api.post("projects/DOC/issues", json={"title": "Attachments"}))
        cluster.misbehave(latency=0.005, faults=0.05)
        keep_working(cluster, clients)
        site.manage("tenant", "move", slug, "--tier", "bronze")
        for moment, pattern in moments(source).items():
            files[attach(api, moment)] = moment
            kill_a_worker(cluster, moment, pattern)
            assert cluster.sql("SELECT ended FROM tenants_move") == (None,)
            # With no worker at all, and in the end with their slot frozen.
            keep_working(cluster, clients)
        with cluster.worker():
            cluster.wait_for(lambda: cluster.sql("SELECT ended FROM tenants_move") != (None,))
        keep_working(cluster, clients)
    assert cluster.sql("SELECT phase, problem FROM tenants_move") == ("done", "")

    issues = [all_issues(api, project) for project in PROJECTS]
    cluster.sql(f"UPDATE tenants_placement SET purge_after = now() WHERE id = '{source}'")
    if SOAK:
        kill_a_worker(cluster, "purging", rb"mode\W+retired")
        with cluster.worker():
            purged = "SELECT 1 FROM tenants_placement WHERE state = 'purged'"
            cluster.wait_for(lambda: cluster.sql(purged))

    cluster.misbehave(latency=0, faults=0.3)
    # Only Table Storage answers with empty pages.
    expected = set(FAULTS if cluster.env["FREEHOLD_PROFILE"] == "tables" else FAULTS[:-1])
    while True:
        assert [all_issues(api, project) for project in PROJECTS] == issues
        injected = sum((proxy.injected for proxy in cluster.proxies.values()), Counter())
        if injected.keys() >= expected:
            break
    cluster.misbehave(latency=0, faults=0)
    assert {id: api.get(f"projects/DOC/attachments/{id}").text for id in files} == files
    print(f"{sum(client.requests for client in clients):,} requests. Faults: {dict(injected)}")


def kill_a_worker(cluster, moment, pattern):
    held = "SELECT max(started) FROM tenants_job WHERE upkeep AND tenant_id IS NOT NULL"
    before, started = cluster.sql(held), time.monotonic()
    with cluster.worker(killed_at=pattern) as worker:
        cluster.wait_for(lambda: cluster.sql(held) not in (before, (None,)) or worker.poll())
        print(f"Taken up {time.monotonic() - started:.0f} s after a worker was started.")
        cluster.wait_for(worker.poll)
    print(f"Killed at: {moment}.")
    cluster.flush_broker()


def keep_working(cluster, clients):
    goals = {client: client.requests + 5 for client in clients}
    cluster.wait_for(lambda: all(c.requests >= goal for c, goal in goals.items()), scheduling=False)


def attach(api, text):
    upload = {"file": ("note.txt", text.encode())}
    return ok(api.post("projects/DOC/issues/1/attachments", files=upload))["id"]
