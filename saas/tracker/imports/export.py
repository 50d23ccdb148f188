"""Issues as CSV that opens safely in a spreadsheet and imports back unchanged."""

import json
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice

from django.http import Http404, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from saas.tracker.documents import Comment, ImportedFields, Issue
from saas.tracker.imports.csv_text import (
    BOM,
    CONTENT_TYPE,
    PROBLEM_HEADINGS,
    csv_line,
    problem_line,
)
from saas.tracker.imports.documents import ImportSource, LateProblem
from saas.tracker.imports.people import spell
from saas.tracker.imports.reading.cells import WrittenComment, join_comments, join_labels
from saas.tracker.listing import IssueFilter
from saas.tracker.projects import get_project
from saas.tracker.relations import links_of
from saas.tracker.values import is_day
from storage_backends import gather, open_file

HEADINGS = [
    "Key",
    "Title",
    "Description",
    "Status",
    "Priority",
    "Assignee",
    "Reporter",
    "Labels",
    "Created",
    "Updated",
    "Due date",
    "Comments",
    "Original key",
    "Parent",
    "Links",
    "Imported fields",
]
ISSUES_A_CHUNK = 100


def export_issues(project: str, filters: IssueFilter) -> StreamingHttpResponse:
    """Stream the issues that match a filter, under a name that says which they are."""
    which = "filtered" if filters.narrowed else filters.status
    name = f"{get_project(project).key}-issues-{which}-{timezone.now():%Y-%m-%d}.csv"
    return _download(name, _chunks(iter(filters.stream(project))))


def export_problems(project: str, id: str) -> StreamingHttpResponse:
    source = ImportSource.objects.get(project=project, id=id)
    if not source.problem_count:
        raise Http404
    return _download("import-problems.csv", _problems(source))


def _download(name: str, content: Iterator[bytes]) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(content, content_type=CONTENT_TYPE, headers=headers)


def _problems(source: ImportSource) -> Iterator[bytes]:
    if source.report:
        with open_file(source.report) as report:
            yield from iter(partial(report.read, 2**16), b"")
    else:
        yield BOM + csv_line(PROBLEM_HEADINGS)
    late = LateProblem.objects.filter(project=source.project, id=source.id).with_details()
    yield from (problem_line(each.problem) for each in late if each.problem)


def _chunks(issues: Iterator[Issue]) -> Iterator[bytes]:
    yield BOM + csv_line(HEADINGS)
    while some := list(islice(issues, ISSUES_A_CHUNK)):
        discussed = [issue for issue in some if issue.comments]
        threads = iter(gather(*(partial(_comments, issue) for issue in discussed)))
        numbers = [issue.number for issue in some if issue.has_fields]
        stored = ImportedFields.objects.filter(project=some[0].project, number__in=numbers)
        fields = {each.number: each.content for each in stored.with_details()}
        yield b"".join(
            _line(issue, next(threads) if issue.comments else [], fields.get(issue.number))
            for issue in some
        )


def _comments(issue: Issue) -> list[WrittenComment]:
    return [
        {"author": spell(each.author), "created": _moment(each.created), "text": each.body}
        for each in Comment.objects.filter(
            project=issue.project, number=issue.number
        ).with_details()
    ]


def _line(issue: Issue, comments: list[WrittenComment], fields: dict[str, str] | None) -> bytes:
    return csv_line(
        [
            issue.key,
            issue.title,
            issue.body,
            issue.status.value,
            issue.priority.value,
            spell(issue.assignee),
            spell(issue.reporter),
            join_labels(issue.labels),
            _moment(issue.created),
            _moment(issue.updated),
            issue.due.isoformat() if issue.due else "",
            join_comments(comments),
            issue.alias,
            f"{issue.project}-{issue.parent_id}" if issue.parent_id else "",
            ", ".join(f"{link.kind} {link.issue.key}" for link in links_of(issue)),
            json.dumps(fields, ensure_ascii=False) if fields else "",
        ]
    )


def _moment(when: datetime) -> str:
    return (when.date() if is_day(when) else when).isoformat()
