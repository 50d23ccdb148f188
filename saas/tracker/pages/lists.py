"""Pages that show many issues."""

from collections import Counter
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from saas.tracker.actions.issues import delete_issues, edit_issues
from saas.tracker.inputs import BulkChanges, Invalid, validate
from saas.tracker.listing import IssueFilter, my_counts
from saas.tracker.pages.forms import LISTS, go_back, split_labels
from saas.tracker.projects import overview
from saas.tracker.reading import deleted_issues
from saas.tracker.values import OPEN, RESTORABLE_DAYS, Status
from storage_backends import gather
from tenants import Role, current_member, requires

PAGE = 50
COLUMN = 30


@requires(Role.VIEWER)
def issues(request: HttpRequest, key: str) -> HttpResponse:
    filters = IssueFilter.from_query(request.GET, sort="newest")
    project, page = filters.beside(overview, key, PAGE, request.GET.get("cursor"))
    if "cursor" in request.GET and not page.items and not page.next:
        return _first_page(request)
    context = {"project": project, "page": page, "filters": filters, "tab": "issues"}
    return render(request, "tracker/issues.html", context)


@requires(Role.VIEWER)
def board(request: HttpRequest, key: str) -> HttpResponse:
    filters = IssueFilter.from_query(request.GET).model_copy(update={"sort": "updated", "q": ""})
    columns = [filters.model_copy(update={"status": status.value}) for status in Status]
    reads = (partial(column.page, [key], COLUMN) for column in columns)
    project, *pages = gather(partial(overview, key), *reads)
    context = {
        "project": project,
        "filters": filters,
        "columns": [
            (status, page, None if filters.narrowed else project.counts[status])
            for status, page in zip(Status, pages, strict=True)
        ],
        "tab": "board",
    }
    return render(request, "tracker/board.html", context)


@requires(Role.VIEWER)
def mine(request: HttpRequest) -> HttpResponse:
    filters = IssueFilter(assignee="me", sort="newest")
    page = filters.of_workspace(2 * PAGE, request.GET.get("cursor"))
    if "cursor" in request.GET and not page.items and not page.next:
        return _first_page(request)
    ranked = sorted(page.items, key=lambda issue: issue.urgency)
    is_whole = not (page.next or "cursor" in request.GET)
    counts = Counter(each.status for each in ranked) if is_whole else my_counts()
    groups = [
        (status, [each for each in ranked if each.status == status], counts[status])
        for status in OPEN[::-1]
    ]
    return render(request, "tracker/mine.html", {"page": page, "groups": groups, "nav": "mine"})


@requires(Role.VIEWER)
def search(request: HttpRequest) -> HttpResponse:
    filters = IssueFilter.from_query(request.GET, status="all")
    page = None
    if filters.q.strip():
        page = filters.of_workspace(PAGE, request.GET.get("cursor"))
        if issue := filters.named(page.items):
            return redirect("issue", issue.project, issue.number)
    return render(request, "tracker/search.html", {"page": page, "filters": filters})


@requires(Role.VIEWER)
def deleted(request: HttpRequest, key: str) -> HttpResponse:
    project, page = deleted_issues(key, PAGE, request.GET.get("cursor"))
    context = {"project": project, "page": page, "days": RESTORABLE_DAYS, "tab": "deleted"}
    return render(request, "tracker/deleted.html", context)


@requires(Role.MEMBER)
@require_POST
def bulk(request: HttpRequest, key: str) -> HttpResponse:
    deleting = "delete" in request.POST
    act = delete_issues if deleting else edit_issues
    done, skipped, unchanged = act(key, _bulk_changes(request), current_member())
    deed = "moved to Deleted" if deleting else "updated"
    rest = f" {len(unchanged)} needed no change." if unchanged else ""
    messages.success(request, f"{len(done)} issue{pluralize(len(done))} {deed}.{rest}")
    for number, reason in list(skipped.items())[:5]:
        messages.warning(request, f"{key}-{number} was left alone. {reason}")
    return go_back(request, "issues", key)


def _first_page(request: HttpRequest) -> HttpResponse:
    """Leave a last page whose issues have all been closed, or have gone."""
    query = request.GET.copy()
    del query["cursor"]
    return redirect(f"{request.path}?{query.urlencode()}")


def _bulk_changes(request: HttpRequest) -> BulkChanges:
    """An empty field means no change."""
    values: dict[str, object] = {
        name: split_labels(str(text)) if name in LISTS else text
        for name, text in request.POST.items()
        if text
    }
    if values.get("assignee") == "none":
        values["assignee"] = None
    if "no_due" in values:
        values["due"] = None
    if not request.POST.get("numbers"):
        raise Invalid("Tick the issues to change first.")
    return validate(BulkChanges, values | {"numbers": request.POST.getlist("numbers")})
