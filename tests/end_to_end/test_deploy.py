"""The Bicep templates. Nothing here deploys them, so these only keep known mistakes out."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def template(name):
    return (ROOT / "deploy" / f"{name}.bicep").read_text()


def test_a_deployment_keeps_what_it_would_otherwise_undo():
    assert "customDomains:" in template("apps")
    assert "serviceEndpoints: [{ service: 'Microsoft.Storage' }]" in template("network")
    assert "name: catalogServer" in template("services")


def test_a_busy_replica_has_minutes_before_it_is_restarted():
    probe = re.search(r"type: 'Liveness'.*?failureThreshold: \d+", template("apps"), re.S)[0]
    numbers = {name: int(number) for name, number in re.findall(r"(\w+): (\d+)", probe)}
    assert numbers["timeoutSeconds"] >= 20
    assert numbers["periodSeconds"] * numbers["failureThreshold"] >= 300


def test_a_deleted_stamps_vault_can_be_purged():
    assert "enablePurgeProtection" not in template("services")


def test_the_deploy_page_migrates_before_the_apps_start_and_its_secrets_are_ignored():
    page = (ROOT / "docs" / "deploy.md").read_text()
    steps = ["image=freehold:1 maintenance=true", "job start", "image=freehold:1\n"]
    assert sorted(steps, key=page.index) == steps
    assert "/secrets.json" in (ROOT / ".gitignore").read_text().split()


def test_each_management_sdk_is_held_below_its_next_major_version():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [each for each in needed if each.startswith("azure-mgmt") and "<" not in each] == []


@pytest.mark.skipif(not shutil.which("bicep"), reason="needs the Bicep compiler")
def test_the_stamp_compiles_with_request_logs_as_an_option_and_no_reference_in_an_app():
    build = ["bicep", "build", "--no-restore", "--stdout", ROOT / "deploy" / "main.bicep"]
    stamp = json.loads(subprocess.run(build, check=True, capture_output=True).stdout)
    apps, pools = (stamp["resources"][name]["properties"]["template"] for name in ("apps", "pools"))
    assert "reference(" not in json.dumps(apps)
    logs = [each for each in pools["resources"] if each["type"].endswith("diagnosticSettings")]
    assert [each["condition"] for each in logs] == ["[parameters('requestLogs')]"] * 3
    assert stamp["parameters"]["requestLogs"]["defaultValue"] is False
