"""Fold a project's unindexed issues into a new segment. This runs on a worker."""

from contextlib import suppress
from functools import partial

from django.utils import timezone

from saas.tracker.documents import Project, SearchIndex
from saas.tracker.projects import get_project
from saas.tracker.search.backlog import unindexed
from saas.tracker.search.segments import write_segment
from storage_backends import DoesNotExist, require, transact

# Search reads unindexed issues directly, so their number is kept near these. New ones come in
# one range, and edited ones singly.
UNINDEXED_ISSUES = 500
UNINDEXED_EDITS = 50


def update_index(key: str) -> bool:
    """Index what is waiting, and say whether so much came meanwhile that it should run again."""
    with suppress(DoesNotExist):
        project = get_project(key)
        index = SearchIndex.objects.find(project=key) or SearchIndex(project=key)
        waiting = project.last_number - index.last_number + project.last_edit - index.last_edit
        if waiting > 0:
            _fold(index, project, waiting)
            now = transact(key, partial(_publish, index, project))
            return (
                now.last_number - index.last_number >= UNINDEXED_ISSUES
                or now.last_edit - index.last_edit >= UNINDEXED_EDITS
            )
    return False


def _fold(index: SearchIndex, project: Project, waiting: int) -> None:
    kept = _kept(index.sizes, waiting)
    rows = unindexed(index, project.last_number, project.last_edit)
    name, size = write_segment(rows, index.segments[kept:])
    index.segments, index.sizes = [*index.segments[:kept], name], [*index.sizes[:kept], size]
    index.last_number, index.last_edit = project.last_number, project.last_edit
    index.updated = timezone.now()


def _publish(index: SearchIndex, indexed: Project) -> Project:
    """Save the index, unless its project has gone, perhaps leaving its key to a new one."""
    project = get_project(indexed.key)
    stored = SearchIndex.objects.find(project=indexed.key) or SearchIndex(project=indexed.key)
    if project.created == indexed.created and stored.revision == index.revision:
        require(project)
        index.save()
    return project


def _kept(sizes: list[int], size: int) -> int:
    """Return how many segments stay unmerged. Each is over twice the next, so there are few."""
    kept = len(sizes)
    while kept and sizes[kept - 1] <= 2 * size:
        kept -= 1
        size += sizes[kept]
    return kept
