"""What a person can do with an import. Pages and the API both come here."""

from datetime import timedelta
from typing import Any

from django.core.files import File
from django.utils import timezone

from saas.tracker.imports.documents import Import, ImportedRow, ImportSource, ImportState
from saas.tracker.imports.people import People
from saas.tracker.imports.reading import Mapping, Sheet, Survey, UnreadableFile, survey
from saas.tracker.imports.reading.problems import quoted
from saas.tracker.imports.tasks import end_import, run_import
from saas.tracker.projects import ISSUES, get_project, with_counts
from saas.tracker.values import Person
from storage_backends import atomic, require, save_file, transact
from tenants import current_member

PREVIEWS_KEPT_FOR = timedelta(days=7)


def find_import(project: str, id: str) -> tuple[Import, ImportSource]:
    # In this order, so that the source is never older than the state that is reported.
    run = Import.objects.get(project=project, id=id)
    return run, ImportSource.objects.get(project=project, id=id)


def upload_file(project: str, file: "File[Any]") -> Import:
    """Keep a file for its preview. Raises UnreadableFile, and then keeps nothing."""
    get_project(project)
    run, source = _store(project, file, survey(Sheet(file, Mapping())))
    _save(run, source)
    _discard_forgotten(project)
    return run


def import_file(project: str, file: "File[Any]", mapping: Mapping) -> tuple[Import, ImportSource]:
    """Start at once, with no preview. Raises Refused, and then keeps nothing."""
    found = survey(Sheet(file, mapping))
    _check_ready(project, mapping, found)
    run, source = _store(project, file, found)
    _start(run, source, mapping, found)
    return run, source


def start_import(run: Import, source: ImportSource, mapping: Mapping, found: Survey) -> None:
    """Start a previewed import. `found` is the survey of its file under this mapping."""
    _check_ready(run.project, mapping, found)
    _start(run, source, mapping, found)


def cancel_import(run: Import) -> None:
    """Discard a preview, or stop a running import and keep the issues that it has written."""
    if run.state == ImportState.PREVIEW:
        with atomic():
            ImportSource.objects.get(project=run.project, id=run.id).delete()
            run.delete()
    else:
        end_import(run.project, run.id, f"{current_member().name} stopped this import.")


def _check_ready(project: str, mapping: Mapping, found: Survey) -> None:
    # Any issue or imported row may be one of these rows. The worker checks exactly.
    issues = with_counts(get_project(project))[0].total
    imported = ImportedRow.objects.filter(project=project)[: found.rows].count()
    certainly_new = found.rows - issues - imported
    if found.question:
        raise UnreadableFile(found.question)
    people = People(mapping.people)
    for name, email in mapping.people.items():
        if email and not people.member(name):
            raise UnreadableFile(f"{quoted(email)} is not a member of this workspace.")
    if certainly_new > 0:
        ISSUES.check(certainly_new)


def _store(project: str, file: "File[Any]", found: Survey) -> tuple[Import, ImportSource]:
    author = Person.of(current_member())
    run = Import(project=project, filename=(file.name or "")[:120], author=author, rows=found.rows)
    return run, ImportSource(project=project, id=run.id, upload=save_file(file))


def _start(run: Import, source: ImportSource, mapping: Mapping, found: Survey) -> None:
    run.state, run.rows, source.mapping = ImportState.CHECKING, found.rows, mapping
    _save(run, source)


def _save(run: Import, source: ImportSource) -> None:
    def save() -> None:
        if not run.revision:
            # So that nothing new lands in a project that has been purged meanwhile.
            require(get_project(run.project))
        run.save()
        source.save()
        if run.running:
            run_import.delay(run.project, run.id)

    if run.revision:
        with atomic():
            save()
    else:
        transact(run.project, save)


def _discard_forgotten(project: str) -> None:
    for run in Import.objects.filter(project=project).scan():
        if run.state == ImportState.PREVIEW and run.created < timezone.now() - PREVIEWS_KEPT_FOR:
            cancel_import(run)
