"""The project that a demo workspace starts with."""

import tomllib
from datetime import timedelta
from functools import partial
from pathlib import Path

from django.utils import timezone

from saas.tracker.actions.projects import create_project
from saas.tracker.documents import Comment, Issue
from saas.tracker.inputs import NewProject
from saas.tracker.values import Person
from storage_backends import transact
from tenants import Member


def add_samples(people: list[Member]) -> None:
    """Save the documents, as an import does, so that dates lie in the past and no mail goes."""
    samples = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    key = create_project(NewProject(**samples["project"])).key
    now = timezone.now()

    def person(turn: int) -> Person:
        return Person.of(people[turn % len(people)])

    def add(turn: int) -> None:
        sample = dict(samples["issues"][turn])
        created = now - timedelta(hours=19 * (len(samples["issues"]) - turn))
        talk = sample.pop("comments", [])
        if "assignee" in sample:
            sample["assignee"] = person(sample["assignee"])
        if "due" in sample:
            sample["due"] = now.date() + timedelta(days=sample["due"])
        issue = Issue(
            project=key, reporter=person(turn), created=created, updated=created, **sample
        )
        issue.save()
        for reply, body in enumerate(talk, 1):
            issue.updated += timedelta(hours=2)
            author = person(turn + reply)
            issue.append(Comment(project=key, author=author, created=issue.updated, body=body))
        issue.save()

    for turn in range(len(samples["issues"])):
        transact(key, partial(add, turn))
