"""The benchmarked pages and API operations."""

import secrets
from functools import wraps
from hashlib import sha256

from django.contrib.auth.decorators import login_required
from django.contrib.postgres.search import SearchQuery, SearchRank
from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import include, path
from ninja import NinjaAPI, Query, Status
from ninja.security import HttpBearer
from pydantic import BaseModel, field_validator

from benchmarks.peer.issues.models import OPEN, Issue, Project
from benchmarks.peer.shared.models import Membership
from saas.tracker.api.parameters import IssueQuery
from saas.tracker.api.replies import IssueOut, IssueSummary, Items
from saas.tracker.api.root import Renderer
from saas.tracker.inputs import NewIssue
from saas.tracker.listing import IssueFilter
from saas.tracker.markdown import render_all
from saas.tracker.pages.forms import parse
from saas.tracker.relations import Relations
from storage_backends import Page

PEOPLE = ("assignee", "reporter")


def list_issues(project, statuses, order, limit, words=""):
    issues = project.issues.select_related(*PEOPLE).defer("body").order_by(order)
    if statuses:
        issues = issues.filter(status__in=statuses)
    if words:
        # Best matches first, as Freehold lists them.
        query = SearchQuery(words, config="simple")
        issues = issues.filter(words=query).order_by(SearchRank(F("words"), query).desc())
    found = list(issues[: limit + 1])
    return Page(found[:limit], str(found[-1].number) if found[limit:] else None)


def get_issue(key, number):
    issues = Issue.objects.select_related("project", *PEOPLE)
    return get_object_or_404(issues, project__key=key, number=number)


@transaction.atomic
def create_issue(key, new, user):
    project = get_object_or_404(Project.objects.select_for_update(), key=key)
    project.last_number += 1
    project.open += 1
    project.save(update_fields=["last_number", "open"])
    return project.issues.create(
        number=project.last_number,
        title=new.title,
        body=new.body,
        reporter=user,
        revision=secrets.token_hex(8),
    )


def members_only(view):
    @login_required
    @wraps(view)
    def checked(request, **arguments):
        get_object_or_404(Membership, workspace=request.tenant, user=request.user)
        return view(request, **arguments)

    return checked


@members_only
def list_page(request, key):
    project = get_object_or_404(Project, key=key)
    filters = IssueFilter.from_query(request.GET, sort="newest")
    page = list_issues(project, OPEN, "-number", 50)
    context = {"project": project, "page": page, "filters": filters, "tab": "issues"}
    return render(request, "tracker/issues.html", context)


@members_only
def detail_page(request, key, number):
    issue = get_issue(key, number)
    context = {
        "key": key,
        "relations": Relations(None, [], []),
        "following": issue.reporter == request.user,
        "project": issue.project,
        "issue": issue,
        "body": render_all([issue.body], key)[0],
        "entries": list(issue.entries.select_related("author").order_by("created")),
        "attachments": list(issue.attachments.all()),
    }
    return render(request, "tracker/issue.html", context)


@members_only
def new_page(request, key):
    issue = create_issue(key, parse(NewIssue, request), request.user)
    return redirect(f"/projects/{key}/issues/{issue.number}/")


class Token(HttpBearer):
    def authenticate(self, request, token):
        digest = sha256(token.encode()).hexdigest()
        rows = Membership.objects.select_related("user")
        return next(iter(rows.filter(workspace=request.tenant, token_digest=digest)), None)


class FromRow(BaseModel, from_attributes=True):
    @field_validator("project", mode="before", check_fields=False)
    @classmethod
    def key_of(cls, project):
        return project.key


class Someone(BaseModel, from_attributes=True):
    email: str
    name: str


class Summary(FromRow, IssueSummary):
    assignee: Someone | None
    reporter: Someone | None


class Whole(Summary, IssueOut):
    pass


api = NinjaAPI(auth=Token(), renderer=Renderer())


@api.get("projects/{key}/issues", response=Items[Summary])
def api_list(request, key: str, query: Query[IssueQuery]):
    project = get_object_or_404(Project, key=key)
    statuses = OPEN if query.status == "open" else None
    return list_issues(project, statuses, "number", query.limit, query.q)


@api.post("projects/{key}/issues", response={201: Whole})
def api_create(request, key: str, new: NewIssue):
    return Status(201, create_issue(key, new, request.auth.user))


@api.get("projects/{key}/issues/{number}", response=Whole)
def api_detail(request, key: str, number: int):
    return get_issue(key, number)


urlpatterns = [
    path("api/v1/", api.urls),
    path("projects/<key>/", list_page),
    path("projects/<key>/issues/<int:number>/", detail_page),
    path("projects/<key>/new/", new_page),
    # The shared templates reverse these names.
    path("", include("saas.tracker.urls")),
]
