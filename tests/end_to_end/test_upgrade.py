"""What release 0.1.0 stored still opens, and what its manual showed still runs."""

import json
import re
import sqlite3
import subprocess
import tarfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest
import requests

from saas.local import CHECKOUT, services
from saas.local.demo import is_ready
from tenants.testing.processes import free_ports, running
from tests.end_to_end import reader, test_existing_app, test_tutorial
from tests.support.clients import ok
from tests.support.demo import Api, Site, clean_environment, running_demo

RELEASE = Path(__file__).with_name("release-0.1.0")
OLD_FILES = re.findall(
    r"(?:Append to|Create) `(.+)`:\n\n```\w+\n((?s:.*?))```", (RELEASE / "tutorial.txt").read_text()
)
THE_ONE_STEP = 'INSTALLED_APPS += ["tenants.workspaces", "tenants.operations"]\n'
# These became tenants_job, and the test of the queued work accounts for them.
JOB_TABLES = {"tenants_queuedtask", "tenants_managementjob", "tenants_round"}
JOB_COLUMNS = {"tenants_operation": {"heartbeat"}, "tenants_valetkey": {"pending", "problem"}}

SCHEMA = """
import json
from django.db import connection

def describe(cursor, table):
    columns = connection.introspection.get_table_description(cursor, table)
    constraints = connection.introspection.get_constraints(cursor, table).values()
    return sorted(map(repr, [*columns, *(sorted(each.items()) for each in constraints)]))

with connection.cursor() as cursor:
    tables = connection.introspection.table_names()
    print(json.dumps({table: describe(cursor, table) for table in tables}))
"""


class Catalog:
    """A catalog read with plain SQL, so that no model of either release comes between."""

    def __init__(self, url):
        self.url = url

    def connect(self):
        if self.url.startswith("postgres"):
            return closing(psycopg.connect(self.url, autocommit=True))
        return closing(sqlite3.connect(self.url.removeprefix("sqlite:///")))

    def select(self, query):
        with self.connect() as connection:
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    def renew(self, table):
        """Keep a table's rows from having expired since the release made them."""
        with self.connect() as connection:
            connection.execute(f"UPDATE {table} SET expires = '2999-01-01 00:00:00'")
            connection.commit()

    def tables(self):
        query = "SELECT name FROM sqlite_master WHERE type = 'table'"
        if self.url.startswith("postgres"):
            query = "SELECT tablename AS name FROM pg_tables"
        names = (row["name"] for row in self.select(query))
        return {
            name: self.select(f"SELECT * FROM {name} ORDER BY 1")
            for name in names
            if name.startswith(("tenants_", "account"))
        }


def unpack(kind, data):
    with tarfile.open(RELEASE / f"{kind}.tar.xz") as archive:
        archive.extractall(data, filter="data")
    return json.loads((data / "facts.json").read_text())


class OldSite(Site):
    def __init__(self, kind, data, new_database):
        self.data, self.facts, self.new_database = data, unpack(kind, data), new_database
        self.catalog = Catalog(new_database("catalog"))
        if kind == "postgresql":
            with self.catalog.connect() as connection:
                connection.execute((data / "catalog.sql").read_text())
        [self.port] = free_ports(1)
        env = {"FREEHOLD_DATA": str(data), "DATABASE_URL": self.catalog.url}
        env |= {"PYTHONPATH": str(CHECKOUT), "EMAIL_URL": f"filemail:///{data}/mail"}
        super().__init__(f"http://localhost:{self.port}", clean_environment() | env)


@pytest.fixture(params=["sqlite", "postgresql"])
def old(request, tmp_path):
    def new_database(name):
        if request.param == "postgresql":
            return request.getfixturevalue("postgres")()
        return f"sqlite:///{tmp_path}/data/{name}.sqlite3"

    return OldSite(request.param, tmp_path / "data", new_database)


def assert_rows_kept(before, after):
    for table in before.keys() - JOB_TABLES:
        assert len(after[table]) == len(before[table]), table
        for was, now in zip(before[table], after[table], strict=True):
            if table == "tenants_route":
                # Renamed, so that the old release can read no route, and so write nothing.
                assert "indexes" not in now
                now = {**now, "indexes": now["declarations"]}
            gone = was.keys() - now.keys()
            assert gone <= JOB_COLUMNS.get(table, set()), table
            assert {name: was[name] for name in was.keys() - gone}.items() <= now.items(), table


def assert_content_kept(url, facts, slug, token=None, source=None):
    api = Api(f"{url}/w/{slug}/api/v1/", token or facts["tokens"][slug])
    project, source = f"projects/{facts['project']}", source or slug
    issues = api.get(f"{project}/issues").text.replace(f"/w/{slug}/", f"/w/{source}/")
    if token:
        # An export holds no members, so a restored issue cannot name its people.
        titles = [issue["title"] for issue in facts["issues"][source]]
        assert [issue["title"] for issue in json.loads(issues)["items"]] == titles
    else:
        expected = [each | {"parent": None} for each in facts["issues"][source]]
        assert json.loads(issues)["items"] == expected
    if source == "demo-free":
        file = api.get(f"{project}/attachments/{facts['attachment']}")
        assert file.text == "Kept since 0.1.0\n"
    every = api.get(f"{project}/issues?status=all").json()["items"]
    labels = Counter(label for issue in every for label in issue["labels"])
    assert api.get(f"{project}/labels").json() == labels
    counts = Counter(issue["status"] for issue in every)
    assert Counter(api.get(project).json()["counts"]) == counts
    created = api.post(f"{project}/issues", json={"title": "After the upgrade"})
    ok(created)
    assert created.json()["number"] == every[-1]["number"] + 1


def test_migrating_keeps_every_row_and_gives_the_schema_of_a_fresh_catalog(old):
    old.catalog.renew("tenants_valetkey")
    before = old.catalog.tables()
    kinds = "membership apitoken invitation auditevent usage charge planrequest valetkey move"
    assert all(before[f"tenants_{kind}"] for kind in kinds.split())
    fresh = Site("", old.env | {"DATABASE_URL": old.new_database("fresh")})
    schemas = []
    for site in (old, fresh):
        site.manage("migrate")
        schemas.append(json.loads(site.manage("shell", "-v0", "-c", f"exec({SCHEMA!r}, {{}})")))
    assert schemas[0] == schemas[1]
    after = old.catalog.tables()
    assert_rows_kept(before, after)
    # One more for the valet key that was waiting to be signed.
    assert len(after["tenants_job"]) == sum(len(before[table]) for table in JOB_TABLES) + 1
    signed = {key["purpose"] for key in after["tenants_valetkey"] if key["signed"]}
    assert signed == {"Signed", "Revoked"}


def test_queued_work_is_finished_and_every_workspace_and_export_opens(old):
    queued = old.catalog.select("SELECT task FROM tenants_queuedtask WHERE failed IS NULL")
    assert {row["task"] for row in queued} == set(old.facts["tasks"])
    old.manage("migrate")
    waiting = "SELECT task, cause FROM tenants_job WHERE failed IS NULL AND task != 'sweep'"
    failed = "SELECT task, cause FROM tenants_job WHERE failed IS NOT NULL"
    [last] = old.catalog.select("SELECT max(id) AS id FROM tenants_job")
    [failed_before] = old.catalog.select(failed)

    with ExitStack() as stack:

        def start(name, command, **options):
            log = old.data / f"{name}.log"
            stack.enter_context(running(command, log=log, env=old.env, **options))

        start("worker", services.worker())
        start("scheduler", services.scheduler())
        start("web", services.web(old.port), ready=lambda: is_ready(old.port))
        for _ in range(450):
            if not (left := old.catalog.select(f"{waiting} AND id <= {last['id']}")):
                break
            time.sleep(0.2)
        assert left == []
        assert [job for job in old.catalog.select(failed) if job != failed_before] == []

        moved = old.show("demo-bronze")
        assert (moved["tier"], moved["phase"]) == ("gold", "done")
        states = {row["slug"]: row["state"] for row in old.catalog.tables()["tenants_tenant"]}
        assert states["late"] == "active"
        assert states.get("doomed", "deleting") == "deleting"
        for slug in old.facts["tokens"]:
            assert_content_kept(old.url, old.facts, slug)
        owner = "--owner", "owner@example.com"
        old.manage("tenant", "restore", old.data / "export.tar.gz", "--as", "copy", *owner)
        assert_content_kept(old.url, old.facts, "copy", old.api("copy").token, "demo-free")


def test_the_demo_migrates_an_old_directory_and_starts(tmp_path):
    facts = unpack("sqlite", tmp_path / "data")
    Catalog(f"sqlite:///{tmp_path}/data/catalog.sqlite3").renew("tenants_invitation")
    with running_demo(tmp_path) as site:
        assert_content_kept(site.url, facts, "demo-free")
        assert requests.get(site.url + facts["invitation"]).status_code == 200


@pytest.fixture
def old_manual(monkeypatch):
    """Have the tests of the manual follow the release's pages. List this before `project`."""

    def blocks(page, language):
        return re.findall(rf"```{language}\n(.*?)```", (RELEASE / page).read_text(), re.DOTALL)

    start, *commands = (block.splitlines() for block in blocks("tutorial.txt", "sh"))
    monkeypatch.setattr(reader, "START", start)
    monkeypatch.setattr(reader, "TUTORIAL_FILES", OLD_FILES)
    for name, lines in zip(("SET_UP", "SERVE", "MOVE"), commands, strict=True):
        monkeypatch.setattr(test_tutorial, name, lines)
    names = "MODELS", "LINK", "DOCUMENTS", "LOAD"
    for name, code in zip(names, blocks("existing-app.txt", "python"), strict=True):
        monkeypatch.setattr(test_existing_app, name, code)


def test_the_old_tutorial_is_told_what_to_add_and_then_runs(old_manual, project, tmp_path):
    for command in ("check", "migrate"):
        words = ["python", "manage.py", command]
        done = subprocess.run(words, env=project.env, capture_output=True, text=True)
        assert done.returncode == 1
        assert "Add 'tenants.workspaces' and 'tenants.operations' to INSTALLED_APPS" in done.stderr
        assert "Traceback" not in done.stderr
    project.append("shelf/settings.py", THE_ONE_STEP)
    test_tutorial.test_the_tutorial_ends_in_a_live_move(project, tmp_path)


def test_the_old_existing_app_runs_with_the_two_apps_added(old_manual, project):
    project.append("shelf/settings.py", THE_ONE_STEP)
    test_existing_app.test_organisations_are_linked_and_their_rows_loaded_once_however_often_that_is_run(
        project
    )


CORE_ONLY = """
import environ

DATABASES = {{"default": environ.Env.db_url_config({url!r})}}
INSTALLED_APPS += ["accounts"]
AUTH_USER_MODEL = "accounts.User"
"""
USER = """
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models

class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    USERNAME_FIELD = "email"
"""


def test_migrating_without_the_two_apps_keeps_their_rows_for_later(old, old_manual, project):
    project.append("shelf/settings.py", CORE_ONLY.format(url=old.catalog.url))
    project.append("accounts/models.py", USER)
    for name in ("urls", "books"):
        Path(f"shelf/{name}.py").write_text("urlpatterns = []")
    before = old.catalog.tables()
    words = ["python", "manage.py", "migrate"]
    done = subprocess.run(words, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for app in ("workspaces", "operations"):
        assert f"Add 'tenants.{app}' to INSTALLED_APPS" in done.stderr
    between = old.catalog.tables()
    assert "tenants_job" in between
    assert_rows_kept(before, between)
    old.manage("migrate")
    assert_rows_kept(before, old.catalog.tables())
    dumped = json.loads(old.manage("dumpdata", "tenants_workspaces", "tenants_operations"))
    for model in ("workspaces.auditevent", "operations.charge"):
        rows = [row for row in dumped if row["model"] == f"tenants_{model}"]
        assert len(rows) == len(before[f"tenants_{model.partition('.')[2]}"])
