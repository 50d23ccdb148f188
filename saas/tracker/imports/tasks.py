"""Run an import in short steps. Any step may be repeated, or run by two workers at once."""

from contextlib import suppress

from saas.tracker.imports.checking import check_file
from saas.tracker.imports.documents import Import, ImportSource, ImportState
from saas.tracker.imports.linking import link_some
from saas.tracker.imports.undoing import undo_some
from saas.tracker.imports.writing import write_some
from storage_backends import Conflict, DoesNotExist, transact
from tenants import Again, Refused, tenant_task


@tenant_task
def run_import(project: str, id: str) -> None:
    # The import was stopped, another worker has it, or the project has been deleted.
    with suppress(Conflict, DoesNotExist):
        run = Import.objects.get(project=project, id=id)
        if not run.busy:
            return
        source = ImportSource.objects.get(project=project, id=id)
        try:
            if run.state == ImportState.UNDOING:
                undo_some(run)
            elif run.state == ImportState.CHECKING:
                check_file(run, source)
            elif run.position < run.importable:
                write_some(run, source)
            elif run.related and run.linked < run.importable:
                link_some(run, source)
            else:
                end_import(project, id)
                return
        except Refused as refusal:
            end_import(project, id, str(refusal))
        else:
            raise Again


@run_import.on_failure
def give_up(project: str, id: str) -> None:
    with suppress(DoesNotExist):
        end_import(project, id, "A fault on the server stopped this import.")


def resume_imports(project: str) -> None:
    """Resume running imports that have no task, as after a restore from an export."""
    for run in Import.objects.filter(project=project):
        if run.busy:
            run_import.delay(project, run.id)


def end_import(project: str, id: str, error: str = "") -> None:
    """Mark a running import as done, or with an error as failed, and let go of its files."""

    def end() -> None:
        run = Import.objects.get(project=project, id=id)
        if run.running:
            source = ImportSource.objects.get(project=project, id=id)
            run.state, run.error = ImportState.FAILED if error else ImportState.DONE, error
            source.upload, source.parts, source.starts = None, [], []
            run.save()
            source.save()

    transact(project, end)
