"""Import and export in the JSON API."""

from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponseBase
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from pydantic import Field

import saas.tracker.converters  # noqa: F401
from saas.tracker.imports import actions
from saas.tracker.imports.documents import Import, ImportSource, ImportState
from saas.tracker.imports.export import export_issues, export_problems
from saas.tracker.imports.reading import Mapping, Problem
from saas.tracker.listing import IssueFilter

router = Router(tags=["Import and export"])

CSV = {"responses": {200: {"description": "A CSV file", "content": {"text/csv": {}}}}}


class Choices(Schema):
    date_order: Literal["DMY", "MDY", "YMD", ""] = Field(
        "", description="Needed only if the file's dates are ambiguous."
    )
    mapping: str = Field("", description="Corrections to the detected mapping, as a JSON object.")
    update: bool = Field(False, description="Update the issues whose rows have changed.")


class ImportOut(Schema):
    id: str
    filename: str
    created: datetime
    state: ImportState
    error: str = Field(description="Why the import failed, if it did.")
    rows: int
    imported: int
    existing: int = Field(description="Rows that the project already had.")
    changed: int = Field(description="Those among them that differ from their issues.")
    updated: int
    skipped: int = Field(description="Rows that cannot be imported. Each is among the problems.")
    notices: list[str]
    problems: list[Problem] = Field(description="The first 500.")
    problem_count: int
    removed: int = Field(description="Issues that undoing has deleted.")
    reverted: int = Field(description="Earlier issues that undoing has put back as they were.")
    spared: int = Field(description="Issues that undoing has left, since they had been edited.")


@router.post("projects/{key:key}/imports", response={202: ImportOut})
def create_import(
    request: HttpRequest, key: str, file: File[UploadedFile], choices: Form[Choices]
) -> Status[ImportOut]:
    """Import a CSV file or a workbook in the background. No row is added twice."""
    mapping = Mapping.read(choices.mapping)
    mapping.date_order = choices.date_order or mapping.date_order
    return Status(202, _out(*actions.import_file(key, file, mapping, update=choices.update)))


@router.get("projects/{key:key}/imports/{id}", response=ImportOut)
def get_import(request: HttpRequest, key: str, id: str) -> ImportOut:
    """Poll this until `state` is `done` or `failed`."""
    return _out(*actions.find_import(key, id))


@router.post("projects/{key:key}/imports/{id}/undo", response={202: ImportOut})
def undo_import(request: HttpRequest, key: str, id: str) -> Status[ImportOut]:
    """Take an import back, sparing issues that were edited since. Poll until it is `undone`."""
    actions.undo_import(key, id)
    return Status(202, _out(*actions.find_import(key, id)))


@router.get("projects/{key:key}/imports/{id}/problems", openapi_extra=CSV)
def get_import_problems(request: HttpRequest, key: str, id: str) -> HttpResponseBase:
    """Every problem, as CSV. 404 if there are none."""
    return export_problems(key, id)


@router.get("projects/{key:key}/export", openapi_extra=CSV)
def export(request: HttpRequest, key: str, filters: Query[IssueFilter]) -> HttpResponseBase:
    """The issues that match a filter, with their comments, as CSV that imports back."""
    return export_issues(key, filters)


def _out(run: Import, source: ImportSource) -> ImportOut:
    counts = {"existing": run.existing, "skipped": run.left_out}
    return ImportOut.model_validate(dict(source) | dict(run) | counts)
