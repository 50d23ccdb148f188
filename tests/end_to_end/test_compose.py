"""docker-compose.yml with no Docker engine: its own commands and variables, as real processes."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from saas.local import CHECKOUT
from saas.local.demo import is_ready
from tenants.testing.azurite import KEY
from tenants.testing.processes import HOST, free_ports, running
from tests.support.clients import busy
from tests.support.demo import Api, Site, clean_environment
from tests.support.programs import need


@pytest.fixture(scope="module")
def services():
    """Each service as Compose itself reads it."""
    program = need(
        shutil.which("docker-compose") or shutil.which("docker"), "Install Docker Compose."
    )
    command = [program] if program.endswith("compose") else [program, "compose"]
    env = {**clean_environment(), "SECRET_KEY": secrets.token_hex(32)}
    config = subprocess.check_output([*command, "config"], cwd=CHECKOUT, env=env)
    return yaml.safe_load(config)["services"]


def test_images_are_pinned_and_only_loopback_is_published(services):
    for name, service in services.items():
        assert "build" in service or re.search(r":\D*\d", service["image"]), name
        assert all("127.0.0.1" in str(port) for port in service.get("ports", ())), name


def test_two_web_servers_and_two_workers_move_a_workspace_under_load(
    services, postgres, redis_url, storage_accounts, cosmos_account, tmp_path
):
    ports = free_ports(2)
    env = {**clean_environment(), **services["web"]["environment"], "PYTHONPATH": str(CHECKOUT)}
    # Only addresses and keys differ from the file.
    storage, cosmos = (
        json.loads(env[f"FREEHOLD_{kind}_ACCOUNTS"]) for kind in ("STORAGE", "COSMOS")
    )
    for name, account in storage.items():
        account |= {key: storage_accounts[name][key] for key in ("table_url", "blob_url")}
        account["key"] = KEY
    for account in cosmos.values():
        account |= {"endpoint": cosmos_account.endpoint, "key": cosmos_account.credential}
    env |= {
        "DATABASE_URL": postgres(),
        "REDIS_URL": redis_url,
        "FREEHOLD_STORAGE_ACCOUNTS": json.dumps(storage),
        "FREEHOLD_COSMOS_ACCOUNTS": json.dumps(cosmos),
        "FREEHOLD_DATA": str(tmp_path),
        "WEB_CONCURRENCY": "1",
    }
    site = Site(f"http://localhost:{ports[0]}", env)

    def start(name, *more, **options):
        program, *arguments = services[name]["command"]
        command = [Path(sys.executable).with_name(program), *arguments, *more]
        return stack.enter_context(
            running(command, log=tmp_path / f"{name}.log", env=env, **options)
        )

    with ExitStack() as stack:
        site.manage(*services["migrate"]["command"][1:])
        for name in ("worker", "worker", "scheduler"):
            start(name)
        for port in ports:
            start("web", "--bind", f"{HOST}:{port}", ready=lambda port=port: is_ready(port))
        slug = site.workspace("--no-limits")
        token = site.api(slug).token
        apis = [Api(f"http://localhost:{port}/w/{slug}/api/v1/", token) for port in ports * 2]
        with busy(apis):
            for tier in ("silver", "gold"):
                site.manage("tenant", "move", slug, "--tier", tier, "--wait")
        assert (site.show(slug)["engine"], site.show(slug)["tier"]) == ("cosmos", "gold")
