"""Which of a row's comments its issue lacks. They are matched by content, never by position."""

from collections import Counter

from saas.tracker.documents import Comment, FormerComment, Issue
from saas.tracker.history import mark
from saas.tracker.imports.planned import PlannedIssue


def missing_comments(planned: PlannedIssue, issue: Issue) -> list[Comment]:
    """A comment that has been edited or deleted here since it was imported is not missing."""
    wanted = [Comment(project=issue.project, **fields) for fields in planned.comments]
    if not (wanted and issue.last_serial):
        return wanted
    place = {"project": issue.project, "number": issue.number}
    stored = list(Comment.objects.filter(**place).with_details())
    former = {
        each.serial: (each.mark, each.created) for each in FormerComment.objects.filter(**place)
    }
    had = (
        {each.serial: (mark(each.whole_text()), each.created) for each in stored} | former
    ).values()

    texts = Counter(text for text, _ in had)
    # The minute alone stays the same under another order of day and month, or in another zone.
    timed = Counter((text, created.minute) for text, created in had)
    # Where the row that it came from had no dates, a comment has its issue's.
    undated = Counter(text for text, created in had if created == issue.created)
    # Release 0.1.0 kept markup as it was written, so only their moments identify its comments.
    converted = issue.origin and issue.origin.added_by
    moments = Counter(() if converted else (created for _, created in had))

    unmatched = []
    for at, comment in enumerate(wanted):
        text, dated = mark(comment.body), at not in planned.undated
        if texts[text] and timed[text, comment.created.minute]:
            timed[text, comment.created.minute] -= 1
        elif texts[text] and (not dated or undated[text] > 0):
            undated[text] -= 1
        else:
            unmatched.append((comment, dated))
            continue
        texts[text] -= 1
        moments[comment.created] -= 1

    missing = []
    for comment, dated in unmatched:
        if dated and moments[comment.created] > 0:
            moments[comment.created] -= 1
        else:
            missing.append(comment)
    return missing
