"""What a tenant costs to create, and what having many costs everyone."""

from functools import partial

from benchmarks.report import compare, repeated, table


def run(rig):
    few, many, total = rig.new_freehold(), rig.new_freehold(), rig.size(10_000)
    callers = [each.caller("inside.catalog.add_filled_tenant", "acme", 200) for each in (few, many)]

    table("Work", "Freehold", "django-tenants", "Ratio", "Target")
    ours = partial(many.call, "inside.catalog.create_tenants", 10)
    theirs = partial(rig.peer.call, "peer.jobs.create_tenants", 2)
    compare("Create a Free tenant", ours, theirs, "≥ 10", rounds=3)

    many.call("inside.catalog.pad_catalog", total)
    table("Work", "One tenant", f"{total:,} tenants", "Ratio", "Target")
    details = (repeated(partial(each.get, "api/v1/projects/WEB/issues/1"), 50) for each in callers)
    compare("API detail", *details, "≤ 1.1")
    migrations = (partial(server.call, "inside.catalog.migrate") for server in (few, many))
    compare("`migrate`, with nothing to do", *migrations, "1", rounds=3)
