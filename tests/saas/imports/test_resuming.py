"""Whatever interrupts an import or runs beside it, each row arrives exactly once."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.db import connection

from saas.tracker.imports import checking, writing
from saas.tracker.imports.documents import ImportSource
from saas.tracker.imports.tasks import run_import
from tenants import Again, enter

TITLES = [f"Issue {i % 20}" for i in range(45)]
REMARKS = [f"Remark {i}" for i in range(200)]
# The third issue has more comments than two commits hold.
FILE = "\n".join(
    ["Title" + ",Comment" * 200]
    + [",".join([title, *(REMARKS if i == 2 else [""] * 200)]) for i, title in enumerate(TITLES)]
)


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(checking, "PART_BYTES", 8000)


def work_on(web, id):
    """Be a worker that survives being killed."""
    while True:
        try:
            with enter(web.workspace.tenant):
                return run_import("WEB", id)
        except (Again, Killed):
            pass


def assert_whole(web):
    assert [(issue.number, issue.title) for issue in web.issues()] == list(enumerate(TITLES, 1))
    assert [(each.number, each.body) for each in web.comments()] == [(3, text) for text in REMARKS]


def test_a_crash_before_or_after_any_commit_loses_and_repeats_nothing(web, monkeypatch):
    commit, calls = writing.transact, count()

    def crash(key, work):
        def die_before_committing():
            work()
            raise Killed

        commit(key, work if next(calls) % 2 else die_before_committing)
        raise Killed

    monkeypatch.setattr(writing, "transact", crash)
    id = web.start(FILE)
    work_on(web, id)
    assert next(calls) > 10
    assert_whole(web)
    assert (web.state(id)["state"], web.state(id)["imported"]) == ("done", 45)


@pytest.mark.django_db(transaction=True)
def test_one_file_uploaded_twice_with_two_workers_on_each_is_imported_once(web):
    def work(id):
        work_on(web, id)
        connection.close()

    ids = [web.start(FILE), web.start(FILE)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, ids * 2))
    assert_whole(web)
    assert [web.state(id)["state"] for id in ids] == ["done", "done"]
    assert sum(web.state(id)["imported"] for id in ids) == 45


def test_a_stopped_import_keeps_its_issues_and_the_same_file_carries_on(web, monkeypatch):
    monkeypatch.setattr(writing, "STEP", 0)
    id = web.start(FILE)
    web.worker.run_one()
    web.worker.run_one()
    web.workspace.browser().post(web.workspace.url(f"projects/WEB/imports/{id}/cancel/"))
    web.worker.run()
    assert (web.state(id)["state"], len(web.issues())) == ("failed", 3)
    assert web.run(FILE)["imported"] == 42
    assert_whole(web)


def test_a_finished_import_lets_go_of_its_files(web):
    id = web.run("Title\nOne\n")["id"]
    with web.workspace.enter():
        source = ImportSource.objects.get(project="WEB", id=id)
    assert (source.upload, source.parts, source.report) == (None, [], None)


def test_a_long_thread_fits_each_engines_commits(profile, web):
    web.run(FILE)
    assert_whole(web)


def test_the_longest_texts_are_spread_over_as_many_commits_as_they_need(web):
    text = "界" * 100_000
    result = web.run(
        "Title,Description,Comment,Comment\n" + f"Long,{text},Short,{'x' * 100_000}\n" * 3
    )
    assert (result["state"], result["imported"], len(web.comments())) == ("done", 3, 6)
    assert {issue.body for issue in web.issues()} == {text}


def test_issues_of_every_shape_fit_their_commits(web):
    rows = ["Bare,,,"] * 3 + ['Full,Tester,2024-12-31,"a,b,c"'] * 30
    assert web.run("Title,Assignee,Due,Labels\n" + "\n".join(rows))["imported"] == 33


def test_issues_share_commits(web, monkeypatch):
    commit, commits = writing.transact, []
    monkeypatch.setattr(writing, "transact", lambda *args: commits.append(1) or commit(*args))
    monkeypatch.setattr(checking, "PART_BYTES", 10**6)
    web.run("Title\n" + "One\n" * 100)
    assert len(commits) <= 10
