"""One large workspace on the embedded engine, from its import to its deletion."""

import time
from functools import partial

from benchmarks import data
from benchmarks.report import compare, duration, repeated, row, table, timed

SEARCHES = {"A rare word": data.RARE, "No match": "zebra", "A common word": data.COMMON}
PAGES = {
    "List": "projects/WEB/",
    "List of one label": "projects/WEB/?label=bug",
    "Board": "projects/WEB/board/",
    "Detail": "projects/WEB/issues/150/",
}


def run(rig):
    count, call, peer = rig.size(10_000), rig.freehold.call, rig.peer
    ours = rig.freehold.caller("inside.catalog.add_tenant", "large")
    theirs = peer.caller("peer.jobs.add_tenant", "large", 0)

    table(f"Rows a second, of {count:,}", "CSV import", "`bulk_create`", "Target")
    times = _import(rig, ours, count), peer.call("peer.jobs.fill", "large", count)
    row("Import", *(f"{count / seconds:,.0f}" for seconds in times), "≥ 5,200")
    row(
        "With the search index",
        f"{count / (times[0] + call('inside.moves.await_jobs')):,.0f}",
        "",
        "",
    )

    table(
        f"Search in {count:,} issues", "Freehold", "PostgreSQL's full-text index", "Ratio", "Target"
    )
    for name, word in SEARCHES.items():
        path = f"api/v1/projects/WEB/issues?status=all&q={word}"
        sides = (repeated(partial(each.get, path), 10) for each in (ours, theirs))
        compare(name, *sides, "≥ 2", rounds=3)

    small = rig.freehold.caller("inside.catalog.add_filled_tenant", "small", 200)
    table("Page", "200 issues", f"{count:,} issues", "Ratio", "Target")
    for name, path in PAGES.items():
        compare(name, *(repeated(partial(each.get, path), 8) for each in (small, ours)), "≤ 1.25")

    table(f"From totals, of {count:,} documents", "Store calls", "Time", "With `scan()`", "Target")
    for name, (calls, seconds, scanned) in call("inside.totals.measure", count).items():
        row(name, calls, duration(seconds), duration(scanned), "one read")

    _lifecycle(rig, count)

    count = rig.size(5000)
    peer.call("peer.jobs.add_tenant", "dumped", count)
    table("Work", "Verified move", "`dumpdata` and `loaddata`", "Ratio", "Target")
    move = partial(call, "inside.moves.time_embedded_move", count)
    dump = partial(peer.call, "peer.jobs.dump_and_load", "dumped")
    compare(f"Move {count:,} issues", move, dump, "≥ 20", rounds=1)


def _import(rig, caller, count):
    """Return the seconds from the start of the upload until the import says that it is done."""
    file = data.write_csv(rig.directory / "issues.csv", count)
    api = rig.freehold.site.api(caller.slug)

    def upload():
        with file.open("rb") as content:
            job = api.post("projects/WEB/imports", files={"file": content}, timeout=600).json()
        while job["state"] not in ("done", "failed"):
            time.sleep(0.1)
            job = api.get(f"projects/WEB/imports/{job['id']}").json()
        assert job["imported"] == count, job

    return timed(upload)


def _lifecycle(rig, count):
    command = partial(rig.freehold.call, "inside.catalog.time_command")
    archive = f"{rig.directory}/large.tar.gz"
    table(f"{count:,} issues", "Move there", "Restore there", "Delete from there", "Target")
    exported = command("export", "large", archive)
    for name, tier in (("A file of its own", "bronze"), ("The shared file", "free")):
        copy = f"copy-{tier}"
        times = (
            rig.freehold.call("inside.moves.move_by_worker", "large", tier)[0],
            command("restore", archive, "--as", copy, "--owner", data.OWNER, "--tier", tier),
            command("delete", copy, "--confirm", copy, "--now"),
        )
        row(name, *map(duration, times), "no slower than the move")
    print(f"\nThe export took {duration(exported)}.")
