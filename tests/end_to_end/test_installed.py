"""The wheel, away from the checkout: the demo starts, moves a workspace, stops and restarts."""

import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import requests

from saas.local import CHECKOUT
from tenants.testing.processes import listening
from tests.support.clients import all_issues, ok
from tests.support.demo import running_demo


@pytest.fixture
def freehold(tmp_path, monkeypatch):
    """Install the wheel in a new environment that borrows only this one's dependencies."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory"]
    subprocess.run([*build, tmp_path], cwd=CHECKOUT, check=True, capture_output=True)
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    install = [Path(sys.executable).with_name("uv"), "pip", "install", "--offline", "--no-deps"]
    python = ["--python", tmp_path / "venv/bin/python"]
    subprocess.run([*install, *python, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path)
    return [tmp_path / "venv/bin/freehold"]


def test_the_installed_demo_serves_moves_and_keeps_its_data(freehold, tmp_path):
    with running_demo(tmp_path, command=freehold) as site:
        login = requests.get(f"{site.url}/accounts/login/")
        assets = re.findall(r'"(/static/[^"]+)"', login.text)
        assert len(assets) >= 3
        assert all(requests.get(site.url + asset).ok for asset in assets)
        api = site.api("demo-free")
        ok(api.post("projects", json={"key": "KEPT", "name": "Kept"}))
        ok(api.post("projects/KEPT/issues", json={"title": "Still here"}))
        site.manage("tenant", "move", "demo-free", "--tier", "gold", "--wait")
    assert not listening(int(site.url.rpartition(":")[2]))

    with running_demo(tmp_path, command=freehold) as site:
        assert site.show("demo-free")["tier"] == "gold"
        assert [issue["title"] for issue in all_issues(site.api("demo-free"), "KEPT")] == [
            "Still here"
        ]


def test_the_wheel_holds_every_template_and_static_file(freehold, tmp_path):
    wanted = {
        str(path.relative_to(CHECKOUT)).replace("templates/", "saas/templates/", top == "templates")
        for top in ("saas", "storage_backends", "templates", "tenants")
        for path in (CHECKOUT / top).rglob("[!.]*")
        if path.is_file() and path.suffix != ".pyc"
    }
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert wanted - set(wheel.namelist()) == set()
