from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.utils import timezone

from saas.tracker.actions.idempotency import create_once
from saas.tracker.actions.recording import record
from saas.tracker.actions.references import follow_references
from saas.tracker.documents import DeletedIssue, FieldChange, Issue, IssueFields
from saas.tracker.history import describe, without_conflicts
from saas.tracker.inputs import BulkChanges, Invalid, NewIssue, PropertyChanges
from saas.tracker.projects import get_project, room_for_issues
from saas.tracker.reading import get_issue
from saas.tracker.values import LABELS_AN_ISSUE, Person
from storage_backends import DoesNotExist, transact
from tenants import Member, members

EDITABLE = ("title", "body", "status", "priority", "assignee", "labels", "due")


class Outcome(NamedTuple):
    changed: list[int]
    # The reason for each issue that was left alone.
    skipped: dict[int, str]


def create_issue(key: str, new: NewIssue, by: Member, idempotency_key: str = "") -> Issue:
    """Raises Invalid, or QuotaExceeded if the plan is full."""
    fields = {**vars(new), "assignee": _assignee(new.assignee, by)}

    def work() -> Issue:
        check_room(1)
        now = timezone.now()
        issue = Issue(project=key, reporter=Person.of(by), created=now, updated=now, **fields)
        issue.save()
        follow_references(issue, by, issue, assigned=True)
        return issue

    with room_for_issues() as check_room:
        return create_once(key, by, idempotency_key, work, new)


def edit_issue(
    key: str,
    number: int,
    changes: PropertyChanges,
    by: Member,
    *,
    revision: str | None = None,
    seen: Mapping[str, str] | None = None,
) -> Issue:
    """Change the given fields.

    Raises Conflict if `revision` is not the current one. A form passes `seen` instead, the marks
    of the values that it showed, and gets EditConflict only if someone changed the same field.
    """
    return _edit(key, number, changes, _values(changes, by), by, revision, seen or {})


def edit_issues(key: str, changes: BulkChanges, by: Member) -> Outcome:
    values = _values(changes, by)
    return _each(key, changes.numbers, lambda n: _edit(key, n, changes, values, by, None, {}))


def delete_issues(key: str, selection: BulkChanges, by: Member) -> Outcome:
    return _each(key, selection.numbers, lambda number: delete_issue(key, number, by))


def delete_issue(key: str, number: int, by: Member, revision: str | None = None) -> None:
    """Put an issue among the deleted ones, from where it can be restored for a while."""

    def work() -> None:
        issue = get_issue(key, number)
        if revision is not None:
            issue.expect(revision)
        record(issue, by, FieldChange(field="deleted"))
        DeletedIssue(**_fields(issue), deleted_by=Person.of(by)).save()
        issue.delete()

    transact(key, work)


def restore_issue(key: str, number: int, by: Member) -> Issue:
    def work() -> Issue:
        deleted = DeletedIssue.objects.get(project=get_project(key).key, number=number)
        if deleted.expired:
            raise DoesNotExist(f"{deleted.key} has expired.")
        check_room(1)
        issue = Issue(**_fields(deleted))
        record(issue, by, FieldChange(field="restored"))
        deleted.delete()
        return issue

    with room_for_issues() as check_room:
        return transact(key, work)


def _each(key: str, numbers: list[int], act: Callable[[int], object]) -> Outcome:
    """Give each issue a commit of its own, so that one refusal does not stop the rest."""
    get_project(key)
    outcome = Outcome([], {})
    for number in dict.fromkeys(numbers):
        try:
            act(number)
            outcome.changed.append(number)
        except DoesNotExist:
            outcome.skipped[number] = "There is no such issue."
        except Invalid as error:
            outcome.skipped[number] = str(error)
    return outcome


def _edit(
    key: str,
    number: int,
    changes: PropertyChanges,
    values: dict[str, Any],
    by: Member,
    revision: str | None,
    seen: Mapping[str, str],
) -> Issue:
    def work() -> Issue:
        issue = get_issue(key, number)
        if revision is not None:
            issue.expect(revision)
        wanted = without_conflicts(issue, values, seen)
        wanted["labels"] = _labels(wanted.get("labels", issue.labels), changes)
        if changed := [name for name in wanted if wanted[name] != getattr(issue, name)]:
            old = issue.model_copy()
            for name in changed:
                setattr(issue, name, wanted[name])
            record(issue, by, *(describe(name, old, issue) for name in changed))
            assigned = old.assigned_to != issue.assigned_to
            follow_references(issue, by, issue, old.body, assigned=assigned)
        return issue

    return transact(key, work)


def _values(changes: PropertyChanges, by: Member) -> dict[str, Any]:
    values = {name: getattr(changes, name) for name in EDITABLE if name in changes.model_fields_set}
    if "assignee" in values:
        values["assignee"] = _assignee(changes.assignee, by)
    return values


def _assignee(email: str | None, by: Member) -> Person | None:
    if not email:
        return None
    email = email.lower()
    if email in ("me", by.email):
        return Person.of(by)
    for member in members():
        if email in (member.email, member.contact.lower()):
            return Person.of(member)
    raise Invalid(f"Assignee: {email} is not a member of this workspace. Invite them first.")


def _labels(labels: list[str], changes: PropertyChanges) -> list[str]:
    wanted = dict.fromkeys([*labels, *changes.add_labels])
    kept = [label for label in wanted if label not in changes.remove_labels]
    if len(kept) > LABELS_AN_ISSUE:
        raise Invalid(f"Labels: An issue has at most {LABELS_AN_ISSUE}. Remove some first.")
    return kept


def _fields(issue: Issue | DeletedIssue) -> dict[str, Any]:
    names = {*IssueFields.model_fields, "parent_id"} - {"revision"}
    return {name: getattr(issue, name) for name in names}
