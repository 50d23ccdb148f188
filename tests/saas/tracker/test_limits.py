"""Limits that must hold when requests race, and deletions that race with other work."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from saas.tracker import cleanup
from saas.tracker.actions import projects
from saas.tracker.documents import Project
from saas.tracker.imports import actions as imports
from saas.tracker.imports.documents import Import, ImportSource
from storage_backends import bulk_save
from tenants import Tenant
from tests.saas.imports.conftest import Importer
from tests.saas.tracker.clients import Api


def at_once(workspace, requests):
    def send(client, request):
        try:
            path, body = request
            url = workspace.url(f"api/v1/{path}")
            return client.post(url, body, content_type="application/json").status_code
        finally:
            connection.close()

    clients = [workspace.api() for _ in requests]
    with ThreadPoolExecutor(len(requests)) as threads:
        return sorted(threads.map(send, clients, requests))


@pytest.mark.django_db(transaction=True)
def test_simultaneous_creates_stop_at_the_limit_of_projects(acme, monkeypatch):
    monkeypatch.setattr(projects, "MOST_PROJECTS", 3)
    requests = [("projects", {"key": f"P{n}", "name": "Project"}) for n in range(8)]
    assert at_once(acme, requests) == [201] * 3 + [409] * 5


@pytest.mark.django_db(transaction=True)
def test_simultaneous_issues_in_many_projects_stop_at_the_quota(acme, configure):
    configure(TIER_OPTIONS={"free": {"limits": {"issues": 3}}})
    with acme.enter():
        bulk_save(Project(key=f"P{n}", name="Project") for n in range(8))
    requests = [(f"projects/P{n}/issues", {"title": "Issue"}) for n in range(8)]
    assert at_once(acme, requests) == [201] * 3 + [403] * 5


def test_workspace_past_the_limit_of_projects_still_lists_its_issues(workspace):
    with workspace.enter():
        bulk_save(Project(key=f"P{n}", name="Project") for n in range(216))
    assert Api(workspace).get("issues?status=all&sort=updated")["items"] == []


def leftovers(workspace):
    with workspace.enter():
        imported = [list(kind.objects.filter(project="WEB")) for kind in (Import, ImportSource)]
        return Project.objects.find(key="WEB"), *imported


def test_purge_finishes_though_an_import_writes_meanwhile(acme, worker, monkeypatch):
    importer, bulk_delete = Importer(acme, worker), cleanup.bulk_delete
    importer.run("Title\nOne\n")

    def after_a_checkpoint(doomed):
        monkeypatch.setattr(cleanup, "bulk_delete", bulk_delete)
        [run] = Import.objects.filter(project="WEB")
        run.position += 1
        run.save()
        bulk_delete(doomed)

    monkeypatch.setattr(cleanup, "bulk_delete", after_a_checkpoint)
    Api(acme).delete("projects/WEB")
    worker.run()
    assert leftovers(acme) == (None, [], [])


def test_import_cannot_land_in_a_project_purged_during_its_upload(acme, worker, monkeypatch):
    importer, save_file = Importer(acme, worker), imports.save_file

    def after_a_purge(file):
        Project.objects.get(key="WEB").delete()
        return save_file(file)

    monkeypatch.setattr(imports, "save_file", after_a_purge)
    assert importer.post("Title\nOne\n").status_code == 404
    assert leftovers(acme) == (None, [], [])
    assert Tenant.objects.get().stored_bytes == 0
