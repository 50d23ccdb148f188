"""What a person can do with an import. Pages and the API both come here."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.utils import timezone

from saas.tracker.imports.documents import Import, ImportedRow, ImportSource, ImportState
from saas.tracker.imports.people import People
from saas.tracker.imports.reading import Mapping, Sheet, Survey, UnreadableFile, survey
from saas.tracker.imports.reading.problems import quoted
from saas.tracker.imports.tasks import end_import, run_import
from saas.tracker.inputs import digest
from saas.tracker.projects import ISSUES, get_project, with_counts
from saas.tracker.values import Person
from storage_backends import Conflict, require, save_file, transact
from tenants import Refused, current_member, members

PREVIEWS_KEPT_FOR = timedelta(days=7)
# How many imports back a mapping is looked for.
REMEMBERED = 20


def find_import(project: str, id: str) -> tuple[Import, ImportSource]:
    # In this order, so that the source is never older than the state that is reported.
    run = Import.objects.get(project=project, id=id)
    return run, ImportSource.objects.get(project=project, id=id)


def upload_file(project: str, file: "File[Any]") -> Import:
    """Keep a file for its preview. Raises UnreadableFile, and then keeps nothing."""
    get_project(project)
    sheet = Sheet(file, Mapping())
    run, source = _store(project, file, sheet, survey(sheet))
    source.mapping = _last_mapping(source, file)
    _save(run, source)
    _discard_forgotten(project)
    return run


def keep_mapping(source: ImportSource, mapping: Mapping) -> None:
    """Keep a preview's choices, unless another request has just changed or started it."""
    source.mapping = mapping
    with suppress(Conflict):
        source.save()


def import_file(
    project: str, file: "File[Any]", mapping: Mapping, *, update: bool = False
) -> tuple[Import, ImportSource]:
    """Start at once, with no preview. Raises Refused, and then keeps nothing."""
    found = survey(sheet := Sheet(file, mapping))
    _check_ready(project, mapping, found)
    run, source = _store(project, file, sheet, found)
    _start(run, source, mapping, found, update)
    _save(run, source)
    return run, source


def start_import(run: Import, mapping: Mapping, found: Survey, *, update: bool) -> None:
    """Start a previewed import. `found` is the survey of its file under this mapping."""
    _check_ready(run.project, mapping, found)

    def start() -> None:
        now, source = find_import(run.project, run.id)
        if now.state == ImportState.PREVIEW:
            _start(now, source, mapping, found, update)
            now.save()
            source.save()
            run_import.delay(run.project, run.id)

    transact(run.project, start)


def discard_preview(project: str, id: str) -> bool:
    """Discard a preview, and say whether it still was one. An import that has begun goes on."""

    def discard() -> bool:
        run, source = find_import(project, id)
        if run.state != ImportState.PREVIEW:
            return False
        source.delete()
        run.delete()
        return True

    return transact(project, discard)


def undo_import(project: str, id: str) -> None:
    """Begin to take back a finished import. Raises Refused."""

    def undo() -> None:
        run = Import.objects.get(project=project, id=id)
        if run.can_undo:
            run.state, run.undone_by = ImportState.UNDOING, Person.of(current_member())
            run.save()
            run_import.delay(project, id)
        elif run.running or run.state == ImportState.PREVIEW:
            raise Refused("This import has not ended. Wait for it, or stop it first.")
        elif not run.undoable:
            raise Refused("This import has no record of what it added. Delete any such issues.")

    transact(project, undo)


def cancel_import(run: Import) -> None:
    """Discard a preview, or stop a running import and keep the issues that it has written."""
    if run.state == ImportState.PREVIEW:
        discard_preview(run.project, run.id)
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


def _store(
    project: str, file: "File[Any]", sheet: Sheet, found: Survey
) -> tuple[Import, ImportSource]:
    author = Person.of(current_member())
    run = Import(project=project, filename=(file.name or "")[:120], author=author, rows=found.rows)
    layout = digest(*sheet.headings)
    return run, ImportSource(project=project, id=run.id, upload=save_file(file), layout=layout)


def _last_mapping(source: ImportSource, file: "File[Any]") -> Mapping:
    """Return the choices of the latest import that had these columns, as far as they still hold."""
    runs = Import.objects.filter(project=source.project).page(REMEMBERED).items
    started = [run.id for run in runs if run.state != ImportState.PREVIEW]
    sources = ImportSource.objects.filter(project=source.project, id__in=started)
    if not (last := next((each for each in sources if each.layout == source.layout), None)):
        return Mapping()
    chosen = ImportSource.objects.get(project=source.project, id=last.id).mapping
    emails = {"", *(member.email for member in members())}
    people = {name: email for name, email in chosen.people.items() if email in emails}
    mapping = chosen.model_copy(update={"people": people, "encoding": None, "date_order": None})
    try:
        # The file's own dates come first.
        if survey(Sheet(file, mapping)).question:
            mapping.date_order = chosen.date_order
    except UnreadableFile:
        return Mapping()
    return mapping


def _start(
    run: Import, source: ImportSource, mapping: Mapping, found: Survey, update: bool
) -> None:
    run.state, run.rows, source.mapping = ImportState.CHECKING, found.rows, mapping
    run.update = update


def _save(run: Import, source: ImportSource) -> None:
    def save() -> None:
        # So that nothing new lands in a project that has been purged meanwhile.
        require(get_project(run.project))
        run.save()
        source.save()
        if run.running:
            run_import.delay(run.project, run.id)

    transact(run.project, save)


def _discard_forgotten(project: str) -> None:
    for run in Import.objects.filter(project=project).scan():
        if run.state == ImportState.PREVIEW and run.created < timezone.now() - PREVIEWS_KEPT_FOR:
            discard_preview(project, run.id)
