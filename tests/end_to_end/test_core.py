"""Follow docs/core.md, with nothing installed but what it lists."""

import json
import shlex
from pathlib import Path

import pytest
import requests

from tenants.testing.processes import free_ports, listening, running
from tests.end_to_end.environments import SmallProject
from tests.end_to_end.reader import SERVE, TUTORIAL_FILES
from tests.support.manual import blocks

TUTORIAL = dict(TUTORIAL_FILES)
[SETTINGS] = blocks("core.md", "python")
WORKER = ["python", "-m", *shlex.split(SERVE[1])]

ADDRESSES = """
ALLOWED_HOSTS = ["*"]
FREEHOLD |= {"RESOLVERS": ["path", "subdomain", "domain"], "SITE_URL": "http://testserver"}
"""
VIEWS = """
from uuid import uuid4
from django.http import JsonResponse
from django.urls import path
from django.utils import timezone
from shelf.documents import Book
from tenants import tenant_task

@tenant_task
def add_book(number):
    Book(id=uuid4(), title=f"Volume {number}", added=timezone.now()).save()

def books(request):
    if request.method == "POST":
        add_book.delay(int(request.POST["number"]))
    return JsonResponse({"titles": [book.title for book in Book.objects.scan()]})

def missing(request):
    Book.objects.get(id=uuid4())

urlpatterns = [path("", books), path("api/books", books), path("missing/", missing)]
"""
START = """
import io, json, re, shlex, time
from urllib.parse import urlsplit
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from tenants import Tenant

def manage(line):
    call_command(*shlex.split(line), stdout=(out := io.StringIO()))
    return out.getvalue().strip()

you = User.objects.create_superuser("you", "you@example.com")
manage("tenant create team --owner you@example.com")
browser = Client()
browser.force_login(you)
"""
LIFE = """
token = {"Authorization": "Bearer " + manage("tenant token team --user you@example.com")}
script, titles = Client(headers=token), {"titles": ["Volume 1"]}

browser.post("/w/team/", {"number": 1})
while browser.get("/w/team/").json() != titles:
    time.sleep(0.3)
assert "Moved" in manage("tenant move team --tier gold --wait")
assert json.loads(manage("tenant show team --json"))["isolation"] == "directory"

Tenant.objects.update(domain="books.example.com")
assert script.get("/w/team/api/books").json() == titles
for host in ("team.testserver", "books.example.com"):
    assert script.get("/api/books", headers={"Host": host}).json() == titles
    page = browser.get("/", headers={"Host": host})
    while page.status_code == 302:
        url = urlsplit(page.url)
        page = browser.get(f"{url.path}?{url.query}", headers={"Host": url.netloc or host})
    assert page.json() == titles

assert Client().get("/w/team/").url.startswith("/accounts/login/")
assert Client().get("/w/team/api/books").status_code == 401
for path in ("/w/team/missing/", "/w/nobody/"):
    assert "<h1>Not Found</h1>" in browser.get(path).text
manage("tenant suspend team --reason Unpaid")
assert "suspended. Unpaid" in browser.get("/w/team/").text
manage("tenant resume team")

manage("tenant export team team.tar.gz")
manage("tenant restore team.tar.gz --as copy --owner you@example.com")
assert browser.get("/w/copy/").json() == titles
while (page := browser.get("/w/copy/")).status_code == 200:
    pass
assert page.status_code == 429 and "<h1>Too many requests</h1>" in page.text

for line in ("tenant list", "tenant moves team", "tenant reconcile", "pool list", "doctor"):
    assert manage(line), line
manage("documents")
manage("documents --check")
assert manage("query tenants.workspace_root").count("value") == 2
for slug in ("team", "copy"):
    manage(f"tenant delete {slug} --confirm {slug} --now")
assert browser.get("/w/team/").status_code == 404
print(json.dumps([name for name in connection.introspection.table_names() if "tenants" in name]))
"""
CRAWL = """
from django.contrib.staticfiles.finders import find

Tenant.objects.update(unlimited=True)
manage("tenant move team --tier gold --wait")
settings = "/w/team/settings/"
browser.post(settings + "members/", {"emails": "friend@example.com", "role": 20})
browser.post(settings + "export/")
statuses, waiting = {}, {"/workspaces/", "/w/team/"}
while waiting:
    page = browser.get(path := waiting.pop(), follow=True)
    statuses[path] = page.status_code
    text = "" if page.streaming else page.text
    links = set(re.findall(r'(?:href|src|hx-get)="(?:http://testserver)?(/[^"?#]*)', text))
    for asset in {link for link in links if link.startswith("/static/")}:
        statuses[asset] = 200 if find(asset.removeprefix("/static/")) else 404
    waiting |= links - statuses.keys()
print(json.dumps(statuses))
"""


@pytest.fixture
def small(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return SmallProject(tmp_path / "venv")


def run_beside_a_worker(project, steps):
    project.append("steps.py", START + steps)
    project.run("python manage.py check", "python manage.py migrate")
    with running(WORKER, log=Path("worker.log"), env=project.env):
        printed = project.run("python manage.py shell --command 'import steps'")
    assert "Traceback" not in Path("worker.log").read_text()
    return json.loads(printed.splitlines()[-1])


QUIET = """
LOGGING = {"version": 1, "loggers": {"django.request": {"level": "ERROR"}}}
NO_MAIL = "django.core.mail.backends.dummy.EmailBackend"
if "MAILERS" in globals():
    MAILERS = {"default": {"BACKEND": NO_MAIL}}
else:
    EMAIL_BACKEND = NO_MAIL
"""


def write_core_project(project, settings):
    project.append("shelf/settings.py", SETTINGS + settings)
    project.append("shelf/books.py", VIEWS)
    for name in ("shelf/__init__.py", "shelf/documents.py"):
        project.append(name, TUTORIAL[name])


def test_the_core_alone_takes_a_tenant_through_its_whole_life(small):
    write_core_project(small, ADDRESSES + QUIET)
    assert len(run_beside_a_worker(small, LIFE)) <= 16
    assert not list(Path().glob("data/tenants/*"))
    for absent in ("allauth", "azure", "django_bootstrap5", "django_htmx", "opentelemetry"):
        assert not (small.packages / absent).exists()


@pytest.mark.parametrize("operations", [False, True], ids=["workspaces", "both apps"])
def test_every_link_of_the_optional_apps_leads_to_a_page(small, operations):
    small.install("Workspace pages")
    for name, code in TUTORIAL_FILES:
        small.append(name, code if operations else code.replace(', "tenants.operations"', ""))
    small.append("shelf/settings.py", ADDRESSES + QUIET)
    statuses = run_beside_a_worker(small, CRAWL)
    assert statuses == dict.fromkeys(statuses, 200)
    assert {"/w/team/settings/audit/", "/w/team/settings/domain/"} < statuses.keys()
    assert ("/w/team/settings/usage/" in statuses) == operations


def test_each_further_part_needs_only_what_is_listed_for_it(small):
    write_core_project(small, "")
    for part, modules in {
        "Table Storage": "stores.tables stores.delegation provisioning.admins.keyed_storage",
        "Cosmos DB": "stores.cosmos provisioning.admins.keyed_cosmos",
        "Azure management": "provisioning.admins.management.cosmos "
        "provisioning.admins.management.storage",
    }.items():
        small.install(part)
        imports = ", ".join(f"tenants.{module}" for module in modules.split())
        small.run(f"python manage.py shell --command 'import {imports}'")


def test_no_azure_sdk_is_loaded_for_embedded_tiers(project):
    loaded = "import sys; print([name for name in sys.modules if name.startswith(HEAVY)])"
    project.append("shelf/settings.py", ADDRESSES)
    project.append("steps.py", START + 'assert browser.get("/w/team/settings/plan/").text\n')
    project.append("steps.py", loaded.replace("HEAVY", '("azure.", "opentelemetry.")'))
    steps = "python manage.py shell --command 'import steps'"
    assert project.run("python manage.py migrate", steps).splitlines()[-1] == "[]"


def test_a_project_of_ones_own_is_served_with_probes_and_json_logs(small):
    small.install("Production")
    write_core_project(small, "DEBUG = False\nALLOWED_HOSTS = ['localhost']\n")
    small.append("shelf/settings.py", *blocks("deploy.md", "python"))
    [port] = free_ports(1)
    web = "python -m gunicorn --config python:tenants.web.gunicorn shelf.wsgi --bind"
    command, log = [*web.split(), f"127.0.0.1:{port}"], Path("web.log")
    with running(command, log=log, env=small.env, ready=lambda: listening(port)):
        site = f"http://localhost:{port}"
        assert requests.get(f"{site}/livez").status_code == 200
        assert requests.get(f"{site}/healthz").status_code == 503
        small.run("python manage.py migrate")
        assert requests.get(f"{site}/healthz").status_code == 200
        request_id = requests.get(f"{site}/a-secret").headers["X-Request-ID"]
    [line] = (json.loads(line) for line in log.read_text().splitlines() if request_id in line)
    assert line["message"] == "404 GET (not routed)"
