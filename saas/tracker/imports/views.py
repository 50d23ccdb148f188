"""Import in the browser: upload, preview, progress. And the export's download."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from saas.tracker.imports import actions
from saas.tracker.imports.documents import Import, ImportSource, ImportState
from saas.tracker.imports.export import export_issues, export_problems
from saas.tracker.imports.forms import MappingForm, UploadForm
from saas.tracker.imports.preview import preview_of
from saas.tracker.imports.reading import Mapping, UnreadableFile, limits
from saas.tracker.listing import IssueFilter
from saas.tracker.projects import get_project
from storage_backends import open_file
from tenants import Refused, Role, requires

RECENT = 10


@requires(Role.MEMBER)
def upload(request: HttpRequest, key: str) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        try:
            run = actions.upload_file(key, form.cleaned_data["file"])
        except UnreadableFile as error:
            form.add_error("file", str(error))
        else:
            return redirect("import", key, run.id)
    recent = Import.objects.filter(project=key).page(RECENT).items
    return _page(request, key, "upload", form=form, recent=recent, limits=limits)


@requires(Role.MEMBER)
def detail(request: HttpRequest, key: str, id: str) -> HttpResponse:
    run, source = actions.find_import(key, id)
    if run.state == ImportState.PREVIEW:
        return _preview(request, run, source)
    return _page(request, key, "progress", run=run, source=source)


@requires(Role.MEMBER)
@require_safe
def progress(request: HttpRequest, key: str, id: str) -> HttpResponse:
    run = Import.objects.get(project=key, id=id)
    if not run.busy:
        return HttpResponseClientRefresh()
    return render(request, "tracker/imports/bar.html", {"run": run})


@requires(Role.MEMBER)
@require_POST
def cancel(request: HttpRequest, key: str, id: str) -> HttpResponse:
    actions.cancel_import(Import.objects.get(project=key, id=id))
    return redirect("import-upload", key)


@requires(Role.MEMBER)
@require_POST
def discard(request: HttpRequest, key: str, id: str) -> HttpResponse:
    if actions.discard_preview(key, id):
        return redirect("import-upload", key)
    messages.warning(request, "This import had already been started, so it was not discarded.")
    return redirect("import", key, id)


@requires(Role.MEMBER)
@require_POST
def undo(request: HttpRequest, key: str, id: str) -> HttpResponse:
    actions.undo_import(key, id)
    return redirect("import", key, id)


@requires(Role.MEMBER)
@require_safe
def problems(request: HttpRequest, key: str, id: str) -> HttpResponseBase:
    return export_problems(key, id)


@requires(Role.VIEWER)
@require_safe
def export(request: HttpRequest, key: str) -> HttpResponseBase:
    return export_issues(key, IssueFilter.from_query(request.GET))


def _preview(request: HttpRequest, run: Import, source: ImportSource) -> HttpResponse:
    assert source.upload
    # The page carries the choices made so far, so its requests cannot overwrite each other's.
    mapping = Mapping.read(request.POST["mapping"]) if "mapping" in request.POST else source.mapping
    update, refusal = "update" in request.POST, ""
    with open_file(source.upload) as file:
        preview = preview_of(run.project, file, mapping)
        form = MappingForm(preview, request.POST or None)
        if form.is_valid():
            try:
                if (corrected := form.mapping()) != mapping:
                    preview = preview_of(run.project, file, corrected)
                    actions.keep_mapping(source, corrected)
                if "start" in request.POST:
                    actions.start_import(run, corrected, preview.found, update=update)
                    return redirect("import", run.project, run.id)
            except Refused as error:
                refusal = str(error)
            form = MappingForm(preview)
    context = {"run": run, "preview": preview, "form": form, "refusal": refusal, "update": update}
    return _page(request, run.project, "preview", **context)


def _page(request: HttpRequest, key: str, name: str, **context: object) -> HttpResponse:
    context |= {"project": get_project(key), "tab": "import"}
    return render(request, f"tracker/imports/{name}.html", context)
