"""Relate issues: as parent and sub-issue in one project, or by a link across any two.

A commit holds one project, and one issue of the largest size. So the other issue is flagged
first, the relation commits with its own issue, and the other's history follows. A crash can cost
only that line of history.

An import passes None for `by`, which leaves history and `updated` alone.
"""

from functools import partial

from saas.tracker.actions.recording import record
from saas.tracker.documents import DeletedIssue, FieldChange, Hierarchy, Issue, Link
from saas.tracker.history import describe
from saas.tracker.inputs import Invalid
from saas.tracker.reading import get_issue
from saas.tracker.relations import links_of
from saas.tracker.values import ANCESTORS, LINKS_AN_ISSUE, SUB_ISSUES, LinkKind
from storage_backends import DoesNotExist, on_commit, transact
from tenants import Member

# An issue's project and number.
Address = tuple[str, int]


def set_parent(key: str, number: int, parent: int | None, by: Member | None) -> Issue:
    """Make an issue a sub-issue of another, or with None of nothing. Raises Invalid."""
    expect_sub_issues(key, parent)

    def work() -> Issue:
        issue = _existing("Issue", (key, number))
        if issue.parent_id != parent:
            old, issue.parent_id = issue.model_copy(), parent
            change_parent(issue, old.parent_id, by)
            record(issue, by, describe("parent_id", old, issue))
        return issue

    return transact(key, work)


def expect_sub_issues(key: str, parent: int | None) -> None:
    """Flag a parent. Call this before the commit that gives it a sub-issue."""
    if parent:
        Issue.objects.filter(project=key, number=parent, has_sub_issues=False).update(
            has_sub_issues=True
        )


def change_parent(issue: Issue, old: int | None, by: Member | None) -> None:
    """Check an issue's new parent in the open commit, and then note the change on both parents."""
    key = issue.project
    if issue.parent_id:
        # Read before the checks, so that this commit runs again if another overtakes them.
        hierarchy = Hierarchy.objects.find(project=key) or Hierarchy(project=key)
        hierarchy.changes += 1
        hierarchy.save()
        parent = _existing("Parent", (key, issue.parent_id))
        if not parent.has_sub_issues:
            raise Invalid(f"Parent: {parent.key} has only just appeared. Try again.")
        _refuse_cycle(issue, parent)
        if Issue.objects.filter(project=key, parent=parent.number).count() >= SUB_ISSUES:
            raise Invalid(f"Parent: {parent.key} has {SUB_ISSUES} sub-issues. Remove one first.")
        _note_after((key, parent.number), by, FieldChange(field="sub_issue", new=issue.key))
    if old:
        _note_after((key, old), by, FieldChange(field="sub_issue", old=issue.key))


def add_link(key: str, number: int, kind: LinkKind, other: Address, by: Member | None) -> None:
    """Link two issues, unless they already are in this way. Raises Invalid."""
    ends = get_issue(key, number), _existing("Issue", other)
    if other == (key, number):
        raise Invalid("Issue: An issue cannot be linked to itself. Give another's key.")
    link = _link((key, number), kind, other)
    if _stored(link):
        return
    if kind != kind.opposite and _stored(_link(other, kind, (key, number))):
        said = f"{ends[0].key} {kind.opposite.label.lower()} {ends[1].key}"
        raise Invalid(f"Issue: {said}. Remove that link first.")
    for end in ends:
        if len(links_of(end)) >= LINKS_AN_ISSUE:
            raise Invalid(f"Issue: {end.key} has {LINKS_AN_ISSUE} links. Remove one first.")
    far = Issue.objects.filter(project=link.other_project, number=link.other_id)
    if not far.update(has_links=True):
        raise Invalid("Issue: One of the two has just been deleted.")
    _commit(link, by, adding=True)


def remove_link(key: str, number: int, kind: LinkKind, other: Address, by: Member) -> None:
    """Remove a link from both of its issues, if it is there."""
    get_issue(key, number)
    _commit(_link((key, number), kind, other), by, adding=False)


def _existing(field: str, address: Address) -> Issue:
    try:
        return get_issue(*address)
    except DoesNotExist:
        raise Invalid(f"{field}: There is no issue {address[0]}-{address[1]}.") from None


def _refuse_cycle(issue: Issue, parent: Issue) -> None:
    """Climb from the parent, through deleted issues too, since a restore would close the cycle."""
    above: Issue | DeletedIssue | None = parent
    for _ in range(ANCESTORS):
        if above is None:
            return
        if above.number == issue.number:
            raise Invalid(f"Parent: That would put {issue.key} under itself. Choose another.")
        if not above.parent_id:
            return
        place = {"project": issue.project, "number": above.parent_id}
        above = Issue.objects.find(**place) or DeletedIssue.objects.find(**place)
    raise Invalid(f"Parent: Sub-issues nest {ANCESTORS} deep. Choose an issue higher up.")


def _link(one: Address, kind: LinkKind, other: Address) -> Link:
    """Return the one record that stands for a link, whichever end it is named from."""
    passive = kind in (LinkKind.BLOCKED_BY, LinkKind.DUPLICATED_BY)
    if passive or (kind == LinkKind.RELATES_TO and other < one):
        one, kind, other = other, kind.opposite, one
    return Link.model_validate(
        {
            "project": one[0],
            "number": one[1],
            "kind": kind,
            "other_project": other[0],
            "other": other[1],
        }
    )


def _stored(link: Link) -> Link | None:
    return Link.objects.find(pk=link.pk)


def _commit(link: Link, by: Member | None, *, adding: bool) -> None:
    near, far = (link.project, link.number), (link.other_project, link.other_id)

    def change(kind: LinkKind, to: Address) -> FieldChange:
        name = f"{to[0]}-{to[1]}"
        return FieldChange(field=kind, new=name) if adding else FieldChange(field=kind, old=name)

    def work() -> None:
        issue, stored = _existing("Issue", near), _stored(link)
        if bool(stored) == adding:
            return
        if stored:
            stored.delete()
        else:
            link.model_copy().save()
        issue.has_links = True
        record(issue, by, change(link.kind, far))
        _note_after(far, by, change(link.kind.opposite, near))

    transact(link.project, work)


def _note_after(address: Address, by: Member | None, change: FieldChange) -> None:
    """Add to another issue's history once the open commit has landed."""

    def work() -> None:
        if issue := Issue.objects.find(project=address[0], number=address[1]):
            record(issue, by, change)

    if by:
        on_commit(partial(transact, address[0], work))
