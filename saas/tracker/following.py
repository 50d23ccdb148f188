"""Who follows an issue: its reporter, assignee and commenters, unless they chose otherwise."""

from collections.abc import Iterable

from saas.tracker.documents import Comment, Follow, Issue
from saas.tracker.inputs import digest


def followers(issue: Issue) -> set[str]:
    """Return the stored emails of an issue's followers, who may have left the workspace since."""
    place = {"project": issue.project, "number": issue.number}
    found = _involved(issue, Comment.objects.filter(**place) if issue.comments else ())
    for choice in Follow.objects.filter(**place) if issue.has_follows else ():
        (found.add if choice.follows else found.discard)(choice.email)
    return found


def follows(issue: Issue, email: str, comments: list[Comment]) -> bool:
    """Say whether a member follows an issue. With all its comments in hand, this reads no more."""
    if issue.has_follows and (choice := choice_of(issue, email)):
        return choice.follows
    if email in _involved(issue, comments):
        return True
    return len(comments) < issue.comments and email in followers(issue)


def may_have_followers(issue: Issue, but: set[str]) -> bool:
    """Say, without reading, whether anyone but these could be following."""
    return bool(issue.has_follows or issue.comments or _involved(issue, ()) - but)


def choice_of(issue: Issue, email: str) -> Follow | None:
    return Follow.objects.find(project=issue.project, number=issue.number, id=digest(email))


def _involved(issue: Issue, comments: Iterable[Comment]) -> set[str]:
    people = [issue.reporter, issue.assignee, *(each.author for each in comments)]
    return {person.email for person in people if person and person.email}
