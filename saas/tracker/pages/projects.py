from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from saas.tracker.actions.projects import create_project, delete_project, rename_project
from saas.tracker.inputs import NewProject, ProjectChanges
from saas.tracker.pages.forms import REFUSALS, parse, refuse, seen, showing
from saas.tracker.projects import all_projects, get_project, with_counts
from tenants import Role, requires


@requires(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    projects = with_counts(*all_projects())
    return render(request, "tracker/projects.html", {"projects": projects, "nav": "projects"})


@requires(Role.MEMBER)
def new(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "tracker/project_new.html")
    try:
        return redirect("issues", create_project(parse(NewProject, request)).key)
    except REFUSALS as error:
        return refuse(request, error, "tracker/project_new.html", {})


@requires(Role.ADMIN)
def settings(request: HttpRequest, key: str) -> HttpResponse:
    [project] = with_counts(get_project(key))
    context = {"project": project, "tab": "settings"}
    if request.method != "POST":
        form = showing(name=project.name)
        return render(request, "tracker/project_settings.html", {**context, "form": form})
    try:
        rename_project(key, parse(ProjectChanges, request), seen(request))
    except REFUSALS as error:
        return refuse(request, error, "tracker/project_settings.html", context)
    return redirect("issues", key)


@requires(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, key: str) -> HttpResponse:
    if request.POST.get("confirm", "").strip().upper() != key:
        messages.error(request, f"Type {key} to confirm. Nothing was deleted.")
        return redirect("project-settings", key)
    delete_project(key)
    messages.success(request, f"The project {key} has been deleted.")
    return redirect("projects")
