"""Run examples/invoicing: its own tests on every engine, and its pages in a browser."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from saas.local import CHECKOUT
from tenants.testing.processes import free_ports, listening, running
from tests.standins.cosmos import LOCAL_ACCOUNT
from tests.support.browser import follow, inspect
from tests.support.demo import clean_environment
from tests.support.manual import blocks

EXAMPLE = CHECKOUT / "examples/invoicing"
[EMULATORS] = [block for block in blocks("testing.md", "python") if "AZURITE = " in block]


@pytest.fixture
def env(tmp_path):
    return clean_environment() | {"INVOICING_DATA": str(tmp_path), "PYTHONPATH": str(CHECKOUT)}


def test_its_own_tests_pass_on_every_engine(tmp_path, env, storage_accounts, cosmos_standin):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy", ignore=shutil.ignore_patterns("data", ".*"))
    azurite = {name: storage_accounts["shared"][name] for name in ("table_url", "blob_url", "key")}
    cosmos = {"endpoint": cosmos_standin.endpoint(LOCAL_ACCOUNT)}
    (copy / "conftest.py").write_text(f"{EMULATORS}AZURITE |= {azurite}\nCOSMOS |= {cosmos}\n")
    for command in ("manage.py documents --check", "-m pytest --profiles embedded,tables,cosmos"):
        words = [sys.executable, *command.split()]
        done = subprocess.run(words, cwd=copy, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "21 passed" in done.stdout


def test_one_command_serves_an_invoice_from_its_form_to_its_payment(tmp_path, env, new_page):
    [port] = free_ports(1)
    page, visitor = new_page(), new_page()
    command, log = [EXAMPLE / "run", port], tmp_path / "run.log"
    with running(command, log=log, env=env, ready=lambda: listening(port)):
        page.goto(f"http://localhost:{port}/w/studio/")
        page.get_by_label("Username").fill("demo")
        page.get_by_label("Password").fill("demo")
        follow(page.get_by_role("button", name="Sign in"))
        inspect(page, "invoicing-overview")
        follow(page.get_by_role("link", name="New invoice"))
        page.get_by_label("Customer").select_option(label="Sample Freight")
        page.get_by_label("Description").first.fill("A logo")
        page.get_by_label("Price").first.fill("1200.50")
        inspect(page, "invoicing-form")
        follow(page.get_by_role("button", name="Issue invoice"))
        expect(page.get_by_role("heading")).to_have_text("INV-0017")
        inspect(page, "invoicing-invoice")

        visitor.goto(page.get_by_label("Payment link").input_value())
        inspect(visitor, "invoicing-pay")
        follow(visitor.get_by_role("button", name="Pay €1,200.50"))
        page.reload()
        expect(page.locator(".badge")).to_have_text("Paid")
    assert "Traceback" not in log.read_text()
