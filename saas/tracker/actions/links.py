"""Relate issues: as parent and sub-issue in one project, or by a link across any two.

An import passes None for `by`, which leaves history and `updated` alone.
"""

from functools import partial

from saas.tracker.actions.recording import record
from saas.tracker.documents import DeletedIssue, FieldChange, Issue, Link
from saas.tracker.history import describe
from saas.tracker.inputs import Invalid
from saas.tracker.reading import get_issue
from saas.tracker.relations import links_of
from saas.tracker.values import ANCESTORS, LINKS_AN_ISSUE, SUB_ISSUES, LinkKind
from storage_backends import DoesNotExist, require, transact
from tenants import Member

# An issue's project and number.
Address = tuple[str, int]


def set_parent(key: str, number: int, parent: int | None, by: Member | None) -> Issue:
    """Make an issue a sub-issue of another, or with None of nothing. Raises Invalid."""

    def work() -> Issue:
        issue = _existing("Issue", (key, number))
        if issue.parent_id != parent:
            old, issue.parent_id = issue.model_copy(), parent
            change_parent(issue, old.parent_id, by)
            record(issue, by, describe("parent_id", old, issue))
        return issue

    return transact(key, work)


def change_parent(issue: Issue, old: int | None, by: Member | None) -> None:
    """Check an issue's new parent, and note the change on both parents, in the open commit."""
    key = issue.project
    former = Issue.objects.find(project=key, number=old) if old else None
    if issue.parent_id:
        parent = _existing("Parent", (key, issue.parent_id))
        _refuse_cycle(issue, parent)
        if Issue.objects.filter(project=key, parent=parent.number).count() >= SUB_ISSUES:
            raise Invalid(f"Parent: {parent.key} has {SUB_ISSUES} sub-issues. Remove one first.")
        parent.has_sub_issues = True
        record(parent, by, FieldChange(field="sub_issue", new=issue.key))
    if former:
        record(former, by, FieldChange(field="sub_issue", old=issue.key))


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
        # A writer that moves one of these meanwhile makes this commit run again.
        require(above)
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

    def note(at: Address, kind: LinkKind, to: Address, by: Member | None) -> None:
        if issue := Issue.objects.find(project=at[0], number=at[1]):
            issue.has_links, name = True, f"{to[0]}-{to[1]}"
            old, new = ("", name) if adding else (name, "")
            record(issue, by, FieldChange(field=kind, old=old, new=new))
        elif adding:
            raise Invalid(f"Issue: {at[0]}-{at[1]} has just been deleted.")

    note_far = partial(note, far, link.kind.opposite, near)

    def work() -> bool:
        stored = _stored(link)
        if bool(stored) == adding:
            return False
        note(near, link.kind, far, by)
        if near[0] == far[0]:
            note_far(by)
        if stored:
            stored.delete()
        else:
            link.model_copy().save()
        return True

    # No commit spans two projects. In this order, a crash can cost only the far end's history line.
    if adding and near[0] != far[0]:
        transact(far[0], partial(note_far, None))
    if transact(near[0], work) and by and near[0] != far[0]:
        transact(far[0], partial(note_far, by))
