from django.http import HttpRequest
from ninja import Header, Query, Router

from saas.tracker.actions import issues as actions
from saas.tracker.api.parameters import Idempotency, IssueQuery, Paging
from saas.tracker.api.projects import PROJECT
from saas.tracker.api.replies import (
    BulkOut,
    DeletedIssueOut,
    IssueOut,
    IssueSummary,
    Items,
)
from saas.tracker.documents import DeletedIssue, Issue
from saas.tracker.inputs import BulkChanges, IssueChanges, NewIssue
from saas.tracker.reading import deleted_issues, get_issue
from storage_backends import Page
from tenants import current_member

router = Router(tags=["Issues"])
ISSUES = f"{PROJECT}/issues"
ISSUE = ISSUES + "/{number:number}"


@router.get(ISSUES, response=Items[IssueSummary])
def list_issues(request: HttpRequest, key: str, query: Query[IssueQuery]) -> Page[Issue]:
    return query.of_project(key, query.limit, query.cursor)


@router.post(ISSUES, response={201: IssueOut})
def create_issue(
    request: HttpRequest, key: str, new: NewIssue, idempotency: Header[Idempotency]
) -> Issue:
    return actions.create_issue(key, new, current_member(), idempotency.digest)


@router.patch(ISSUES, response=BulkOut)
def edit_issues(request: HttpRequest, key: str, changes: BulkChanges) -> BulkOut:
    changed, skipped, unchanged = actions.edit_issues(key, changes, current_member())
    reasons = {str(number): why for number, why in skipped.items()}
    return BulkOut(changed=changed, unchanged=unchanged, skipped=reasons)


@router.get(ISSUE, response=IssueOut)
def read_issue(request: HttpRequest, key: str, number: int) -> Issue:
    return get_issue(key, number)


@router.patch(ISSUE, response=IssueOut)
def edit_issue(request: HttpRequest, key: str, number: int, changes: IssueChanges) -> Issue:
    return actions.edit_issue(key, number, changes, current_member(), revision=changes.revision)


@router.delete(ISSUE, response={204: None})
def delete_issue(request: HttpRequest, key: str, number: int, revision: str | None = None) -> None:
    """The issue can be restored for 30 days."""
    actions.delete_issue(key, number, current_member(), revision)


@router.post(f"{ISSUE}/restore", response=IssueOut)
def restore_issue(request: HttpRequest, key: str, number: int) -> Issue:
    return actions.restore_issue(key, number, current_member())


@router.get(f"{PROJECT}/deleted-issues", response=Items[DeletedIssueOut])
def list_deleted_issues(
    request: HttpRequest, key: str, paging: Query[Paging]
) -> Page[DeletedIssue]:
    _, page = deleted_issues(key, paging.limit, paging.cursor)
    return page


@router.get("issues", response=Items[IssueSummary])
def list_workspace_issues(request: HttpRequest, query: Query[IssueQuery]) -> Page[Issue]:
    """Across every project: `q` searches the workspace, and `assignee=me` gives "My issues"."""
    return query.of_workspace(query.limit, query.cursor)
