"""Pages about one issue."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from saas.tracker.actions.issues import (
    create_issue,
    delete_issue,
    edit_issue,
    restore_issue,
    tick_item,
)
from saas.tracker.documents import Comment, DeletedIssue
from saas.tracker.following import follows
from saas.tracker.history import EditConflict
from saas.tracker.inputs import IssueChanges, NewIssue, PropertyChanges, Tick
from saas.tracker.markdown import render_all
from saas.tracker.pages.forms import (
    REFUSALS,
    go_back,
    idempotency_key,
    parse,
    refuse,
    seen,
    showing,
    split_labels,
)
from saas.tracker.pages.threads import warn_of_unclear_mentions
from saas.tracker.projects import get_project, overview
from saas.tracker.reading import earlier_text, get_issue, get_thread, timeline_page
from saas.tracker.relations import relations_of
from saas.tracker.values import RESTORABLE_DAYS
from storage_backends import DoesNotExist
from tenants import Role, current_member, requires


@requires(Role.MEMBER)
def new(request: HttpRequest, key: str) -> HttpResponse:
    if request.method != "POST":
        context = {"key": key, "project": overview(key), "form": request.GET.dict()}
        return render(request, "tracker/issue_new.html", context)
    try:
        fields = parse(NewIssue, request)
        issue = create_issue(key, fields, current_member(), idempotency_key(request, fields))
    except REFUSALS as error:
        return refuse(request, error, "tracker/issue_new.html", {"key": key})
    warn_of_unclear_mentions(request, fields.body)
    if "another" in request.POST:
        messages.success(request, f"{issue.key} has been created.")
        query = {"another": 1} | ({"parent": fields.parent} if fields.parent else {})
        return redirect(reverse("issue-new", args=[key], query=query))
    return redirect("issue", key, issue.number)


@requires(Role.VIEWER)
def detail(request: HttpRequest, key: str, number: int) -> HttpResponse:
    asked = request.GET.get("page", "1")
    if not (asked.isascii() and asked.isdigit() and len(asked) < 9):
        raise Http404
    page = int(asked)
    try:
        project, issue, entries, attachments = get_thread(key, number, page)
    except DoesNotExist:
        return _deleted(request, key, number)
    texts = [entry.body if isinstance(entry, Comment) else "" for entry in entries]
    body, *bodies = render_all([issue.body, *texts], key)
    pages = timeline_page(issue.last_serial)
    comments = [entry for entry in entries if isinstance(entry, Comment)]
    context = {
        "key": key,
        "relations": relations_of(issue),
        "following": follows(issue, current_member().email, comments),
        "project": project,
        "issue": issue,
        "body": body,
        "entries": list(zip(entries, bodies, strict=True)),
        "attachments": attachments,
        "page": page,
        "pages": range(1, pages + 1) if pages > 1 else (),
    }
    return render(request, "tracker/issue.html", context)


@requires(Role.VIEWER)
def earlier(request: HttpRequest, key: str, number: int, serial: int) -> HttpResponse:
    issue, event, text = earlier_text(key, number, serial)
    context = {"key": key, "issue": issue, "event": event, "text": text}
    return render(request, "tracker/issue_earlier.html", context)


@requires(Role.MEMBER)
def edit(request: HttpRequest, key: str, number: int) -> HttpResponse:
    context: dict[str, Any] = {"key": key, "number": number}
    if request.method != "POST":
        issue = get_issue(key, number)
        form = showing(title=issue.title, body=issue.body)
        return render(request, "tracker/issue_edit.html", {**context, "form": form})
    try:
        edit_issue(key, number, parse(IssueChanges, request), current_member(), seen=seen(request))
    except (*REFUSALS, DoesNotExist) as error:
        return refuse(request, error, "tracker/issue_edit.html", context)
    warn_of_unclear_mentions(request, request.POST.get("body", ""))
    return redirect("issue", key, number)


@requires(Role.MEMBER)
@require_POST
def set_properties(request: HttpRequest, key: str, number: int) -> HttpResponse:
    # Labels go as additions and removals, so that two people's changes both hold.
    had, ticked = request.POST.getlist("had_label"), request.POST.getlist("label")
    added = [label for label in ticked if label not in had]
    given: dict[str, Any] = {
        "add_labels": added + split_labels(request.POST.get("add_labels", "")),
        "remove_labels": [label for label in had if label not in ticked],
        **({"due": None} if "no_due" in request.POST else {}),
    }
    with _warning_of_conflict(request):
        changes = parse(PropertyChanges, request, **given)
        edit_issue(key, number, changes, current_member(), seen=seen(request))
    return go_back(request, "issue", key, number)


@requires(Role.MEMBER)
@require_POST
def tick(request: HttpRequest, key: str, number: int) -> HttpResponse:
    with _warning_of_conflict(request):
        tick_item(key, number, parse(Tick, request), current_member())
    return go_back(request, "issue", key, number)


@requires(Role.MEMBER)
@require_POST
def delete(request: HttpRequest, key: str, number: int) -> HttpResponse:
    delete_issue(key, number, current_member())
    messages.success(request, f"{key}-{number} has been deleted. It can be restored under Deleted.")
    return redirect("issues", key)


@requires(Role.MEMBER)
@require_POST
def restore(request: HttpRequest, key: str, number: int) -> HttpResponse:
    restore_issue(key, number, current_member())
    return redirect("issue", key, number)


@contextmanager
def _warning_of_conflict(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except EditConflict as error:
        messages.warning(request, f"{error} This page shows their change.")


def _deleted(request: HttpRequest, key: str, number: int) -> HttpResponse:
    project, issue = get_project(key), DeletedIssue.objects.get(project=key, number=number)
    context = {"project": project, "issue": issue, "days": RESTORABLE_DAYS, "tab": "deleted"}
    return render(request, "tracker/issue_deleted.html", context, status=410)
