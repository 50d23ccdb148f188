"""The catalog's file is deleted outright, and every workspace comes back from its store."""

import json
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from saas.local import DEMO_FILE, services
from saas.local.stores import local_stores
from tenants.testing.processes import running
from tests.support.demo import Site, running_demo

EACH = """
from django.core.management import call_command
from tenants import Tenant
for slug in Tenant.objects.values_list("slug", flat=True):
    call_command("tenant", {arguments})
"""


def content(site, folder):
    """Return every record and file in each workspace's export, by slug."""
    folder.mkdir()
    export = f"'export', slug, {str(folder)!r} + '/' + slug"
    site.manage("shell", "-c", EACH.format(arguments=export))
    return {path.name: members(path) for path in folder.iterdir()}


def members(path):
    with tarfile.open(path) as archive:
        names = [name for name in archive.getnames() if "/" in name]
        return {name: archive.extractfile(name).read() for name in names}


@pytest.mark.parametrize("profile", ["embedded", "hybrid"])
def test_every_workspace_gets_its_content_back(profile, tmp_path):
    with running_demo(tmp_path, profile) as site:
        moved = site.workspace()
        site.api(moved).post("projects", json={"key": "WEB", "name": "Web"}).raise_for_status()
        site.manage("tenant", "move", moved, "--tier", "silver", "--wait")
        before = content(site, tmp_path / "before")
    assert len(before) > 1
    assert all(before.values())
    data = Path(site.env["FREEHOLD_DATA"])
    for path in data.glob("catalog.sqlite3*"):
        path.unlink()

    with ExitStack() as stack:
        # Only the stores and a worker run: the demo itself would seed an empty catalog.
        variables = json.loads((data / DEMO_FILE).read_text())
        variables |= stack.enter_context(local_stores(profile, data))
        (data / DEMO_FILE).write_text(json.dumps(variables))
        site = Site(site.url, site.env | variables)
        site.manage("migrate")
        stack.enter_context(running(services.worker(), log=tmp_path / "worker.log", env=site.env))
        assert site.manage("tenant", "reconcile", check=False).count("tenant adopt") == len(before)
        adopt = "'adopt', slug, '--owner', 'owner@example.com'"
        site.manage("shell", "-c", EACH.format(arguments=adopt))
        assert "Every route agrees" in site.manage("tenant", "reconcile")
        assert content(site, tmp_path / "after") == before
        assert site.show(moved)["tier"] == "silver"
