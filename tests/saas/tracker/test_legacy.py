"""What release 0.1.0 stored carries over. The README beside the export says what it holds."""

from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.test import Client
from django.utils import timezone

from saas.tracker import legacy
from saas.tracker.documents import Project
from saas.tracker.upkeep import tidy
from storage_backends.store import current_store
from tenants import Role, Tenant
from tenants.indexes import declared_indexes
from tenants.lifecycle.backfills import start_backfills
from tenants.lifecycle.creation import user_for
from tenants.models import Route
from tenants.testing.workspace import Workspace
from tenants.tokens import create_token
from tests.saas.tracker.clients import ISSUES, Api
from tests.support.commands import tenant_command

EXPORT = Path(__file__).parents[2] / "end_to_end/release-0.1.0/tracker.tar.gz"
EXPORTED, LATER = datetime(2027, 1, 2, 10, tzinfo=UTC), datetime(2027, 1, 4, tzinfo=UTC)
FIRST = {"title": "Printer", "labels": ["bug", "office"], "assignee": "me"}


@pytest.fixture
def old(db, workspace_profile, worker):
    tenant_command("restore", EXPORT, "--as", "old", "--owner", "owner@example.com")
    return Workspace(Tenant.objects.get(slug="old"), worker)


@pytest.fixture
def api(old):
    token = create_token(old.tenant.memberships.get(), "Test")
    client = Api(old)
    client.client = Client(headers={"Authorization": f"Bearer {token}"})
    return client


@pytest.fixture
def sweep(old, worker, monkeypatch):
    def run(moment):
        with monkeypatch.context() as patch, old.enter():
            patch.setattr(timezone, "now", lambda: moment)
            tidy()
        worker.run()

    return run


@pytest.mark.parametrize("state", ["restored", "nothing built", "backfilled"])
def test_counts_labels_and_lists_are_right_and_numbers_go_on(profile, old, api, worker, state):
    if state != "restored":
        Route.objects.update(indexes="")
    if state == "backfilled":
        start_backfills()
        worker.run()
        assert Route.objects.get().indexes == declared_indexes()
    counts = {"backlog": 1, "todo": 2, "in_progress": 1, "done": 1, "cancelled": 1}
    assert api.get("projects/WEB")["counts"] == counts
    assert api.get("projects/WEB/labels") == {"bug": 3, "office": 1}
    assert api.numbers("label=bug&sort=newest") == [3, 1]
    mine = api.get("issues?assignee=me&sort=newest")["items"]
    assert [issue["key"] for issue in mine] == ["OPS-2", "WEB-2", "OPS-1", "WEB-1"]

    assert api.post(f"{ISSUES}/7/restore")["number"] == 7
    for key, number in {"WEB": 9, "OPS": 3, "EMPTY": 3}.items():
        assert api.post(f"projects/{key}/issues", FIRST, expect=201)["number"] == number
    assert api.get("projects/WEB/labels") == {"bug": 5, "office": 2}


def test_a_retry_of_a_request_to_the_old_release_creates_nothing(api, sweep):
    sweep(EXPORTED)
    one, two = ({"Idempotency-Key": key} for key in ("one", "two"))
    assert api.post(ISSUES, FIRST, expect=201, **one)["number"] == 1
    api.post(ISSUES, {"title": "Another"}, expect=422, **one)
    api.post(f"{ISSUES}/1/comments", {"body": "Over to you, @member"}, expect=201, **two)
    assert api.get(f"{ISSUES}/1")["comments"] == 1


def test_an_unsent_email_goes_once_and_then_nothing_obsolete_is_left(old, api, sweep, mailoutbox):
    email = "member@example.com"
    old.tenant.memberships.create(user=user_for(email), email=email, role=Role.MEMBER)
    sweep(EXPORTED)
    sweep(LATER)
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == ([email], "owner@example.com mentioned you in WEB-1: Printer")
    assert "Over to you" in mail.body
    with old.enter():
        for kind in (legacy.LabelLink, legacy.Notice, legacy.Repeat, legacy.TextEdit):
            assert not kind.objects.scan().exists()
        assert not Project.objects.scan().filter(has_leftovers=True).exists()
        stored = [each.value + each.detail for each in current_store().scan("d!project!")]
    assert len(stored) == 3
    assert not any('"counts"' in each or '"labels"' in each for each in stored)
    assert api.create()["number"] == 9
    api.post("projects", {"key": "OLD", "name": "Again"}, expect=201)
    assert api.post("projects/OLD/issues", FIRST, expect=201)["number"] == 1
