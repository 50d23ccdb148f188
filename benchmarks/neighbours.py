"""A neighbour's latency, and the web process's memory, while another tenant does its worst."""

import json
import multiprocessing
import subprocess
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode, urlsplit

from benchmarks.report import row, table
from benchmarks.rig import CSRF, Caller
from saas.local.traffic import Client, Stream, percentile, read
from tenants.testing.azurite import azurite
from tenants.testing.processes import HOST
from tests.end_to_end.faults.proxy import Proxy

# The neighbour's rate shares no beat with any load's.
NEIGHBOUR_RATE, ISSUES = 89, 50
PROJECT = "api/v1/projects/WEB"
HUNG = "Its store hung, 10 a second"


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


# Each load's request, how many it sends a second, and the most that it sends.
LOADS = {
    "Ten times the Free budget": (listing, 100, 1000),
    "60 stalled uploads": (stalled_upload, 100, 60),
    "Previews of a wide table, 10 a second": (wide_table, 10, 100),
    "Previews of a repeated long link, 10 a second": (long_link, 10, 100),
    "2 MB of blank CSV lines, 5 a second": (blank_csv, 5, 50),
    "2 MB files past the quota, 5 a second": (large_file, 5, 50),
    HUNG: (listing, 10, 100),
}


def run(rig):
    seconds = max(2, 7 * rig.scale)
    account = rig.enter_context(azurite(rig.directory / "neighbours", in_memory=True))["shared"]
    port = urlsplit(account["table_url"]).port
    proxy = rig.enter_context(Proxy(port))
    account["table_url"] = account["table_url"].replace(f":{port}", f":{proxy.port}")
    tiers = {
        "free": {"limits": {"megabytes": 10}},
        "bronze": {"engine": "tables", "isolation": "shared_table"},
    }
    server = rig.new_freehold(
        LOG_LEVEL="WARNING",
        WEB_CONCURRENCY="1",
        FREEHOLD_STORAGE_ACCOUNTS=json.dumps({"shared": account}),
        FREEHOLD_TIER_OPTIONS=json.dumps(tiers),
    )
    # The neighbour has no budget only so that it can take enough samples.
    credentials = server.call("inside.catalog.add_tenant", "neighbour", "free", True)
    quiet_one, token = Caller(server.port, **credentials), credentials["token"]
    neighbour = Client(server.site.url, "neighbour", token)
    assert neighbour.add_samples(ISSUES)

    def probe(length):
        replies = Stream(neighbour, read, NEIGHBOUR_RATE, length).finish()
        assert {reply.status for reply in replies} == {200}
        return replies

    columns = ("Quiet p99", "p99", "Ratio (target ≤ 1.5)", "Memory", "The load's statuses")
    table("A neighbour beside", *columns)
    # In a process of its own, so that sending the load does not delay the probe's clock.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        # Each of the server's threads connects to the catalog on its first request.
        other.submit(_send, quiet_one, listing, 1000, 300, 10).result()
        for number, (name, load) in enumerate(LOADS.items()):
            tier = "bronze" if name == HUNG else "free"
            noisy = server.caller("inside.catalog.add_tenant", f"noisy-{number}", tier)
            noisy.post(f"{PROJECT}/issues", title="An issue")
            noisy.connection.close()
            quiet = percentile(probe(seconds / 2), 0.99)
            proxy.latency = 7 if name == HUNG else 0
            statuses = other.submit(_send, noisy, *load, seconds)
            loaded = percentile(probe(seconds), 0.99)
            figures = f"{quiet:.3g} ms", f"{loaded:.3g} ms", f"{loaded / quiet:.2f}"
            row(name, *figures, f"{_megabytes(server)} MB", statuses.result())
    proxy.latency = 0


def _send(caller, request, rate, most, seconds):
    """Send on schedule, whatever the replies, and hang up on those not answered by the end."""
    started = time.monotonic()

    def send(number):
        time.sleep(max(0, started + number / rate - time.monotonic()))
        method, path, body, headers = request(number)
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
        statuses = Counter(threads.map(send, range(min(most, int(rate * seconds)))))
    return ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items()))


def _megabytes(server):
    """Return the resident memory of the server's web worker."""
    rows = subprocess.check_output(["ps", "-A", "-o", "ppid=,rss="], text=True).splitlines()
    return sum(int(kb) for pid, kb in map(str.split, rows) if int(pid) == server.web.pid) // 1024
