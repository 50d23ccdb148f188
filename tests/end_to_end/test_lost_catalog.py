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


def content(site, slug, path):
    """Return every record and file in a workspace's export."""
    site.manage("tenant", "export", slug, path)
    with tarfile.open(path) as archive:
        names = [name for name in archive.getnames() if "/" in name]
        return {name: archive.extractfile(name).read() for name in names}


@pytest.mark.parametrize("profile", ["embedded", "hybrid"])
def test_every_workspace_gets_its_content_back(profile, tmp_path):
    with running_demo(tmp_path, profile) as site:
        slugs = [each["slug"] for each in json.loads(site.manage("tenant", "list", "--json"))]
        site.manage("tenant", "move", slugs[0], "--tier", "silver", "--wait")
        before = {slug: content(site, slug, tmp_path / "export.tar.gz") for slug in slugs}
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
        assert site.manage("tenant", "reconcile", check=False).count("tenant adopt") == len(slugs)
        for slug in slugs:
            site.manage("tenant", "adopt", slug, "--owner", "owner@example.com")
        assert "Every route agrees" in site.manage("tenant", "reconcile")
        assert {slug: content(site, slug, tmp_path / "export.tar.gz") for slug in slugs} == before
        assert site.show(slugs[0])["tier"] == "silver"
