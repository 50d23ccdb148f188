"""A repository beside the ORM, each on an SQLite file of its own, in one process."""

from functools import partial

from benchmarks.report import compare, table
from benchmarks.rig import Server


def run(rig):
    call = Server(
        rig,
        DJANGO_SETTINGS_MODULE="saas.settings",
        DATABASE_URL=f"sqlite:///{rig.directory}/orm.sqlite3",
    ).call
    call("inside.repository.set_up", issues := rig.size(2000))
    table(f"Among {issues:,} issues", "Repository", "ORM", "Ratio", "Target")
    for name in ("Get", "List of 50", "Save an edit", "Save a new one"):
        ours, theirs = (partial(call, "inside.repository.time", name, orm) for orm in (False, True))
        compare(name, ours, theirs, "≥ 2")
