"""The issues that a project's segments lack: the new ones, and the ones edited since."""

from collections.abc import Iterable, Iterator
from itertools import islice

from saas.tracker.documents import Comment, Issue, SearchIndex, TextEdit
from saas.tracker.search.words import Words, alias_word, words

EDITED_A_READ = 100


def unindexed(index: SearchIndex, last_number: int, last_edit: int) -> Iterator[tuple[int, Words]]:
    """Yield the present words of each issue added or edited since the index was written."""
    if last_number > index.last_number:
        yield from _added(index.project, index.last_number, last_number)
    if last_edit > index.last_edit:
        edits = TextEdit.objects.filter(
            project=index.project, serial__gt=index.last_edit, serial__lte=last_edit
        )
        numbers = {edit.number for edit in edits if edit.number <= index.last_number}
        yield from _edited(index.project, iter(numbers))


def _added(project: str, after: int, last: int) -> Iterator[tuple[int, Words]]:
    span = {"project": project, "number__gt": after, "number__lte": last}
    # Both come in the order of issue numbers, so one pass pairs them.
    comments = iter(Comment.objects.filter(**span).with_details())
    ahead = next(comments, None)
    for issue in Issue.objects.filter(**span).with_details():
        own = []
        while ahead and ahead.number <= issue.number:
            if ahead.number == issue.number:
                own.append(ahead)
            ahead = next(comments, None)
        yield issue.number, _words_of(issue, own)


def _edited(project: str, numbers: Iterator[int]) -> Iterator[tuple[int, Words]]:
    while wanted := set(islice(numbers, EDITED_A_READ)):
        for issue in Issue.objects.filter(project=project, number__in=wanted).with_details():
            wanted.remove(issue.number)
            comments = Comment.objects.filter(project=project, number=issue.number).with_details()
            yield issue.number, _words_of(issue, comments if issue.comments else [])
        for deleted in wanted:
            yield deleted, Words()


def _words_of(issue: Issue, comments: Iterable[Comment]) -> Words:
    title = words(issue.title)
    rest = [issue.body, issue.alias, *(comment.body for comment in comments)]
    return Words(alias_word(issue.alias), title, " ".join([title, *map(words, filter(None, rest))]))
