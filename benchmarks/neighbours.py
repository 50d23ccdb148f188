"""A neighbour's latency, and the web process's memory, while another tenant does its worst."""

import json
import multiprocessing
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from benchmarks import data
from benchmarks.report import row, table
from benchmarks.rig import CSRF, Caller
from saas.local.traffic import Client, Stream, percentile, read
from tenants.testing.azurite import azurite
from tenants.testing.processes import HOST
from tests.end_to_end.faults.proxy import Proxy

# The neighbour's rate shares no beat with any load's.
NEIGHBOUR_RATE, ISSUES = 47, 50
PROJECT = "api/v1/projects/WEB"
# How long each load lasts, and how long its sender has to get ready.
SECONDS, LEAD = 20, 2


def listing(number):
    return "GET", f"{PROJECT}/issues?limit=20", b"", {}


def upload(path, content, **headers):
    part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    headers["Content-Type"] = "multipart/form-data; boundary=x"
    return "POST", f"{PROJECT}/{path}", part + content + b"\r\n--x--\r\n", headers


def stalled_upload(number):
    return upload("imports", b"Title", **{"Content-Length": "10000000"})


def blank_csv(number):
    return upload("imports", b"\n" * 2**21)


def large_file(number):
    return upload("issues/1/attachments", b"x" * 2**21)


def preview(text, number):
    # Each differs, so that no cache answers it.
    form = urlencode({"body": f"{number}\n\n{text}", "csrfmiddlewaretoken": CSRF}).encode()
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    return "POST", "projects/WEB/preview/", form, kind


def wide_table(number):
    return preview("|a" * 250 + "\n" + "|-" * 250 + "\n" + "x\n" * 260, number)


def long_link(number):
    return preview(f"[a]: https://example.com/{'x' * 50_000}\n\n" + "[a] " * 12_000, number)


def dense_markup(number):
    return preview("A *few* words, and `code` in a [link](https://example.com).\n\n" * 250, number)


def fruitless_search(number):
    return "GET", f"{PROJECT}/issues?q={data.COMMON}&assignee=former", b"", {}


class Load(NamedTuple):
    request: Callable
    a_second: int
    at_most: int = 10**6
    tier: str = "free"
    is_large: bool = False


LOADS = {
    "Nothing": Load(listing, 0),
    "Ten times the Free budget": Load(listing, 100),
    "60 stalled uploads": Load(stalled_upload, 100, at_most=60),
    "Previews of a wide table, 10 a second": Load(wide_table, 10),
    "Previews of a repeated long link, 10 a second": Load(long_link, 10),
    "Previews of 15 KB of markup, 10 a second": Load(dense_markup, 10),
    "2 MB of blank CSV lines, 5 a second": Load(blank_csv, 5),
    "2 MB files past the quota, 5 a second": Load(large_file, 5),
    "Searches whose filter matches nothing, 10 a second": Load(
        fruitless_search, 10, tier="silver", is_large=True
    ),
    "Its store hung, 10 a second": Load(listing, 10, tier="bronze"),
}


def run(rig):
    seconds = max(2, SECONDS * min(rig.scale, 1))
    account = rig.enter_context(azurite(rig.directory / "neighbours", in_memory=True))["shared"]
    port = urlsplit(account["table_url"]).port
    proxy = rig.enter_context(Proxy(port))
    account["table_url"] = account["table_url"].replace(f":{port}", f":{proxy.port}")
    # Every load has the Free tier's budget. Bronze stands for Table Storage, and Silver for room.
    budget = {"request_rate": 10, "request_burst": 100}
    tiers = {
        "free": {"limits": {"megabytes": 10}},
        "bronze": {"engine": "tables", "isolation": "shared_table", **budget},
        "silver": budget,
    }
    server = rig.new_freehold(
        LOG_LEVEL="WARNING",
        WEB_CONCURRENCY="1",
        FREEHOLD_STORAGE_ACCOUNTS=json.dumps({"shared": account}),
        FREEHOLD_TIER_OPTIONS=json.dumps(tiers),
    )
    credentials = server.call("inside.catalog.add_tenant", "neighbour", "gold")
    neighbour = Client(server.site.url, "neighbour", credentials["token"])
    assert neighbour.add_samples(ISSUES)
    fill = partial(server.caller, "inside.catalog.add_filled_tenant")
    noisy = [
        fill(f"noisy-{number}", rig.size(10_000) if load.is_large else ISSUES, load.tier)
        for number, load in enumerate(LOADS.values())
    ]
    # Each of the server's threads connects to the catalog on its first request.
    _send(Caller(server.port, **credentials), Load(listing, 5000, at_most=400), 10)
    _warm_up(fill("warm-up", 1))

    def probe(length):
        replies = Stream(neighbour, read, NEIGHBOUR_RATE, length).finish()
        assert {reply.status for reply in replies} == {200}
        return replies

    columns = ("Quiet p99", "p99", "Ratio (target ≤ 1.5)", "Slowest", "Memory", "Its statuses")
    table("A neighbour beside", *columns)
    # A sender would have cores of its own. Here it has a process, which takes only idle time.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), os.nice, [19]) as sender:
        for (name, load), caller in zip(LOADS.items(), noisy, strict=True):
            caller.get(PROJECT)
            caller.connection.close()
            quiet = percentile(probe(seconds / 2), 0.99)
            proxy.latency = 7 if load.tier == "bronze" else 0
            statuses = sender.submit(_send, caller, load, seconds, time.time() + LEAD)
            time.sleep(LEAD)
            loaded, slowest = map(partial(percentile, probe(seconds)), (0.99, 1))
            figures = f"{quiet:.3g} ms", f"{loaded:.3g} ms", f"{loaded / quiet:.2f}"
            row(name, *figures, f"{slowest:.0f} ms", f"{_megabytes(server)} MB", statuses.result())
    proxy.latency = 0


def _warm_up(caller):
    """Have the server load the modules and templates of each reply, which it does only once."""
    for request, times in [(large_file, 6), (blank_csv, 1), (dense_markup, 1), (wide_table, 110)]:
        _send(caller, Load(request, 50, at_most=times), 10)


def _send(caller, load, seconds, start=0):
    """Send on schedule, whatever the replies, and hang up on those not answered by the end."""
    # Made beforehand, since encoding a large form takes longer than serving it.
    requests = list(map(load.request, range(min(load.at_most, int(load.a_second * seconds)))))
    time.sleep(max(0, start - time.time()))
    started = time.monotonic()

    def send(method, path, body, headers):
        left = max(0.01, started + seconds + 0.5 - time.monotonic())
        with (
            closing(HTTPConnection(HOST, caller.connection.port, timeout=left)) as connection,
            suppress(OSError, HTTPException),
        ):
            connection.request(method, caller.prefix + path, body, caller.headers(path) | headers)
            response = connection.getresponse()
            response.read()
            return str(response.status)
        return "no reply"

    with ThreadPoolExecutor(60) as threads:
        sent = []
        for number, request in enumerate(requests):
            time.sleep(max(0, started + number / load.a_second - time.monotonic()))
            sent.append(threads.submit(send, *request))
    statuses = Counter(each.result() for each in sent)
    return ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items()))


def _megabytes(server):
    """Return the resident memory of the server's web worker."""
    rows = subprocess.check_output(["ps", "-A", "-o", "ppid=,rss="], text=True).splitlines()
    return sum(int(kb) for pid, kb in map(str.split, rows) if int(pid) == server.web.pid) // 1024
