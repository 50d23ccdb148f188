"""Seeded issues whose words are as unevenly common as real ones."""

import csv
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from django.test import Client

STATUSES = ["backlog", "todo", "in_progress", "done", "cancelled"]
PRIORITIES = ["none", "low", "medium", "high", "urgent"]
# Half of all issues have the first label, and only the ten oldest have the second.
LABELS = ["bug", "legacy", "feature", "docs", "design", "billing", "security", "mobile", "api"]
OWNER = "owner@example.com"
PROJECTS = ["WEB", "OPS", "APP", "DOC"]

_letters = random.Random(0)
WORDS = [
    "".join(_letters.choices("etaoinshrdlucmfw", k=_letters.randint(4, 9))) for _ in range(20_000)
]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# In about a third of all issues, and in about one in five thousand. The second is too long to
# turn up inside other words.
COMMON, RARE = WORDS[9], max(WORDS[-100:], key=len)


def session_of(user):
    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].value


def issues(count):
    chance = random.Random(1)

    def words(least, most):
        return " ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=chance.randint(least, most)))

    for number in range(count):
        created = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=7 * number)
        yield {
            "title": words(4, 9).capitalize(),
            "body": words(10, 70),
            "status": chance.choice(STATUSES),
            "priority": chance.choice(PRIORITIES),
            "labels": [
                *LABELS[: 2 if number < 10 else number % 2],
                *chance.sample(LABELS[2:], chance.randint(0, 1)),
            ],
            # The first all have one, so that "My issues" fills its page at every size.
            "assignee": chance.choice([OWNER, None if number >= 200 else OWNER]),
            "created": created,
            "updated": created + timedelta(hours=chance.randint(0, 500)),
        }


def write_csv(path, count):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        names = ["Title", "Description", "Status", "Priority", "Labels", "Assignee"]
        writer.writerow([*names, "Created", "Updated", "Reporter"])
        for issue in issues(count):
            writer.writerow([*(issue | {"labels": ", ".join(issue["labels"])}).values(), OWNER])
    return path
