from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from django.utils import timezone

from saas.tracker.actions.following import tell_followers, tell_named
from saas.tracker.actions.idempotency import create_once
from saas.tracker.actions.links import change_parent, expect_sub_issues
from saas.tracker.actions.recording import keep_text, record
from saas.tracker.actions.references import adopt_files
from saas.tracker.directory import with_address
from saas.tracker.documents import DeletedIssue, FieldChange, Issue, IssueFields
from saas.tracker.history import EXCERPT_LENGTH, EditConflict, describe, without_conflicts
from saas.tracker.inputs import BulkChanges, Invalid, NewIssue, PropertyChanges, Tick
from saas.tracker.markdown import find_item, with_tick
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
    # Those that already were as they were asked to be.
    unchanged: list[int]


def create_issue(key: str, new: NewIssue, by: Member, idempotency_key: str = "") -> Issue:
    """Raises Invalid, or QuotaExceeded if the plan is full."""
    fields = {**vars(new), "assignee": _assignee(new.assignee, by)}
    fields["labels"] = _labels([], add=new.labels)
    expect_sub_issues(key, new.parent)

    def work() -> Issue:
        check_room(1)
        now = timezone.now()
        issue = Issue(project=key, reporter=Person.of(by), created=now, updated=now, **fields)
        issue.save()
        if (body := adopt_files(issue, new.body)) != new.body:
            issue.body = body
            issue.save()
        change_parent(issue, None, by)
        tell_named(issue, by, issue, assigned=True)
        return issue

    with room_for_issues() as check_room:
        return create_once(key, by, idempotency_key, work, new, *filter(None, [new.parent]))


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
    try:
        values = _values(changes, by)
    except Invalid:
        # A former member cannot be chosen, but stays the assignee of an issue that is sent back.
        if not (kept := get_issue(key, number).assignee) or kept.email != changes.assignee:
            raise
        values = _values(changes, by, but="assignee")
    return _edit(key, number, changes, values, by, revision, seen or {})[0]


def tick_item(key: str, number: int, tick: Tick, by: Member) -> None:
    """Tick or clear an item of the description. Raises EditConflict if that item has changed."""

    def work() -> None:
        issue = get_issue(key, number)
        if not (item := find_item(issue.body, tick.item, tick.seen_item)):
            raise EditConflict(issue, ["body"])
        if item.done != tick.done:
            issue.body, name = with_tick(issue.body, item, tick.done), item.text[:EXCERPT_LENGTH]
            old, new = ("", name) if tick.done else (name, "")
            record(issue, by, FieldChange(field="checklist", old=old, new=new))

    transact(key, work)


def edit_issues(key: str, changes: BulkChanges, by: Member) -> Outcome:
    values = _values(changes, by)
    return _each(key, changes.numbers, lambda n: _edit(key, n, changes, values, by, None, {})[1])


def delete_issues(key: str, selection: BulkChanges, by: Member) -> Outcome:
    def delete(number: int) -> bool:
        delete_issue(key, number, by)
        return True

    return _each(key, selection.numbers, delete)


def delete_issue(key: str, number: int, by: Member, revision: str | None = None) -> None:
    """Put an issue among the deleted ones, from where it can be restored for a while."""

    def work() -> None:
        issue = get_issue(key, number)
        if revision is not None:
            issue.expect(revision)
        record(issue, by, FieldChange(field="deleted"))
        set_aside(issue, Person.of(by))

    transact(key, work)


def set_aside(issue: Issue, by: Person) -> None:
    """Move an issue among the deleted ones, in the open commit."""
    DeletedIssue(**_fields(issue), deleted_by=by).save()
    issue.delete()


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


def _each(key: str, numbers: list[int], act: Callable[[int], bool]) -> Outcome:
    """Give each issue a commit of its own, so that one refusal does not stop the rest."""
    get_project(key)
    outcome = Outcome([], {}, [])
    for number in dict.fromkeys(numbers):
        try:
            (outcome.changed if act(number) else outcome.unchanged).append(number)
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
) -> tuple[Issue, bool]:
    """Return the issue, and whether it has changed."""
    expect_sub_issues(key, changes.parent)

    def work() -> tuple[Issue, bool]:
        issue = get_issue(key, number)
        if revision is not None:
            issue.expect(revision)
        old, wanted = issue.model_copy(), without_conflicts(issue, values, seen)
        labels = wanted.get("labels", issue.labels)
        wanted["labels"] = _labels(labels, changes.add_labels, changes.remove_labels)
        if "body" in wanted:
            wanted["body"] = adopt_files(issue, wanted["body"], old.body)
        if (
            (person := wanted.get("assignee"))
            and old.assignee
            and person.email == old.assignee.email
        ):
            # The same member, perhaps under a new name.
            del wanted["assignee"]
        changed = [name for name in wanted if wanted[name] != getattr(issue, name)]
        if changed:
            for name in changed:
                setattr(issue, name, wanted[name])
            record(issue, by, *(describe(name, old, issue) for name in changed))
            _follow_up(old, issue, by)
        return issue, bool(changed)

    return transact(key, work)


def _follow_up(old: Issue, issue: Issue, by: Member) -> None:
    """Add to the commit what an edit sets off."""
    if old.body and old.body != issue.body:
        keep_text(issue, old.body)
    if old.parent_id != issue.parent_id:
        change_parent(issue, old.parent_id, by)
    told = tell_named(issue, by, issue, old.body, assigned=old.assignee != issue.assignee)
    if old.is_open != issue.is_open:
        tell_followers(issue, by, told)


def _values(changes: PropertyChanges, by: Member, but: str = "") -> dict[str, Any]:
    given = changes.model_fields_set - {but}
    values = {name: getattr(changes, name) for name in EDITABLE if name in given}
    if "assignee" in given:
        values["assignee"] = _assignee(changes.assignee, by)
    if "parent" in given:
        values["parent_id"] = changes.parent
    return values


def _assignee(email: str | None, by: Member) -> Person | None:
    if not email:
        return None
    if email.lower() in ("me", by.email):
        return Person.of(by)
    if member := with_address(email, members()):
        return Person.of(member)
    raise Invalid(f"Assignee: {email} is not a member of this workspace. Invite them first.")


def _labels(labels: list[str], add: Sequence[str] = (), remove: Sequence[str] = ()) -> list[str]:
    """Add and remove labels ignoring case. Of two spellings on an issue, the given one goes."""
    loosely = {label.casefold() for label in remove if label not in labels}
    kept = [each for each in labels if each not in remove and each.casefold() not in loosely]
    for label in add:
        if label not in remove and label.casefold() not in map(str.casefold, kept):
            kept.append(label)
    if len(kept) > LABELS_AN_ISSUE:
        raise Invalid(f"Labels: An issue has at most {LABELS_AN_ISSUE}. Remove some first.")
    return kept


def _fields(issue: Issue | DeletedIssue) -> dict[str, Any]:
    names = {*IssueFields.model_fields, "parent_id"} - {"revision"}
    return {name: getattr(issue, name) for name in names}
