import csv
import io
from datetime import UTC, date, datetime

import pytest

from saas.tracker.documents import Comment, Issue
from saas.tracker.values import Person
from storage_backends import transact

AWKWARD = [
    "=SUM(A1:A9)",
    "+1 from me",
    "- a list\n- of things\n=====",
    "@channel",
    "'=already escaped",
    "'quoted'",
    '\t indented, "quoted";=1+1\r\nnext ',
    "e\u0301 \xa0 界 👩\u200d🔬 \ufffd",
    '[{"author": "", "created": "", "text": "not a list of comments"}]',
    "Title",
]


@pytest.fixture
def filled(web):
    moment = datetime(2024, 3, 4, 5, 6, 7, 890123, tzinfo=UTC)
    people = [
        Person(name="owner@acme.example", email="owner@acme.example"),
        Person(name="Former, Member", email="former@acme.example"),
        Person(name="=Tester"),
    ]

    def add():
        for i, text in enumerate(AWKWARD[start : start + 5], start):
            issue = Issue(
                project="WEB",
                title=" ".join(text.split()),
                body=text,
                status="cancelled" if i else "backlog",
                priority="urgent",
                assignee=people[i % 3],
                reporter=people[i % 2],
                labels=["=a, b", 'c;"d"'],
                due=date(2024, 1, 2),
                alias=f"-{i}",
                created=moment,
            )
            issue.save()
            issue.append(Comment(project="WEB", body=text, author=people[i % 3]))
            issue.save()

    with web.workspace.enter():
        for start in (0, 5):  # noqa: B007
            transact("WEB", add)
    return web


def table(export):
    return list(csv.reader(io.StringIO(export.decode("utf-8-sig"), newline="")))


def content(documents):
    return [each.model_dump(exclude={"project", "revision"}) for each in documents]


def test_an_export_imports_back_unchanged(filled, project_in):
    copy = project_in(filled.workspace, "COPY")
    assert copy.run(filled.export())["problems"] == []
    assert len(copy.issues()) == len(AWKWARD)
    assert content(copy.issues()) == content(filled.issues())
    assert content(copy.comments()) == content(filled.comments())


def test_an_export_adds_nothing_to_the_project_it_came_from(filled):
    result = filled.run(filled.export())
    assert (result["imported"], result["existing"]) == (0, len(AWKWARD))
    assert len(filled.comments()) == len(AWKWARD)


def test_no_cell_runs_as_a_formula_whichever_separator_the_spreadsheet_expects(filled):
    export = filled.export()
    cells = [cell for row in table(export) for cell in row]
    assert export.startswith(b"\xef\xbb\xbf")
    assert "'=SUM(A1:A9)" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    assert b";=" not in export
    assert b"\n=" not in export


def test_the_download_follows_the_lists_filter(filled):
    url = filled.workspace.url("projects/WEB/export/?status=backlog")
    response = filled.workspace.browser().get(url)
    assert response.streaming
    assert response["Content-Disposition"].startswith('attachment; filename="WEB-issues-')
    assert [row[0] for row in table(response.getvalue())] == ["Key", "WEB-1"]


def test_exporting_a_missing_project_is_a_404(web):
    assert web.api.get(web.url.replace("WEB", "NOPE") + "export").status_code == 404
