"""Limits that must hold when requests race, and deletions that race with other work."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from saas.tracker import cleanup
from saas.tracker.actions import issues, projects
from saas.tracker.documents import Issue, Project
from saas.tracker.imports import actions as imports
from saas.tracker.imports.documents import Import, ImportSource
from storage_backends import atomic, bulk_save
from tenants import Tenant
from tests.saas.imports.conftest import Importer
from tests.saas.tracker.clients import ISSUES, Api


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


@pytest.mark.django_db(transaction=True)
def test_issue_cannot_land_in_a_project_purged_during_its_commit(acme, api, monkeypatch):
    def purge():
        with acme.enter():
            # As another process would, so not behind this one's lock.
            with patch.object(projects, "transact", lambda key, work: atomic()(work)()):
                projects.delete_project("WEB")
            assert not cleanup.purge_step("WEB")
        connection.close()

    def after_a_purge(*args, **options):
        monkeypatch.undo()
        with ThreadPoolExecutor(1) as thread:
            thread.submit(purge).result()

    monkeypatch.setattr(issues, "tell_named", after_a_purge)
    api.post(ISSUES, {"title": "Late"}, expect=404)
    with acme.enter():
        assert not Issue.objects.scan().exists()


def test_every_label_is_counted_however_many_there_are(acme, api):
    labels = [[f"label {n:03}" for n in range(at, at + 20)] for at in range(0, 600, 20)]
    for each in [*labels, labels[-1]]:
        api.create(labels=each)
    api.delete(f"{ISSUES}/1")
    expected = {label: 1 + (each is labels[-1]) for each in labels[1:] for label in each}
    assert api.get("projects/WEB/labels") == expected
    offered = acme.browser().get(acme.url("projects/WEB/")).context["project"].labels
    assert len(offered) == 500
    assert offered["label 599"] == 2


def test_the_largest_edit_fits_one_commit(profile, acme, api, colleague):
    old, new = ([f"{n:02}{letter * 48}" for n in range(20)] for letter in "界語")
    api.create(labels=old, assignee="me", due="2030-01-01")
    paste = acme.url("projects/WEB/files/")
    files = [
        acme.browser().post(paste, {"file": SimpleUploadedFile("a", b"a")}).json()["markdown"]
        for _ in range(10)
    ]
    changes = {"status": "done", "priority": "low", "due": "2031-01-01", "labels": new}
    api.patch(f"{ISSUES}/1", changes | {"assignee": "member@acme.example", "body": " ".join(files)})
    assert api.get("projects/WEB/labels") == dict.fromkeys(new, 1)
    assert len(api.get(f"{ISSUES}/1/attachments")["items"]) == 10
