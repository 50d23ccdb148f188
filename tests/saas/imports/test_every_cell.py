"""Nothing in a tool's export is dropped on the way to the stored issues."""

import csv
import io
import re
from pathlib import Path

import pytest
from dateparser import parse

SAMPLES = sorted((Path(__file__).parent / "samples").glob("*.csv"))


def words(text):
    """Return a text's words, without the markup that an import converts."""
    return set(re.findall(r"\w+", re.sub(r"^h\d\. ", "", text).casefold()))


def is_among_dates(cell, issue):
    stored = {value[:10] for name in ("created", "updated", "due") if (value := issue[name])}
    order = {"DATE_ORDER": "YMD" if re.match(r"\d{4}-", cell) else "DMY"}
    moment = parse(cell.partition(" GMT")[0], languages=["en", "fr"], settings=order)
    return moment is not None and moment.date().isoformat() in stored


def is_on(cell, issue):
    places = [issue[name] for name in ("alias", "title", "body", "status", "priority")]
    places += [issue[role]["name"] for role in ("assignee", "reporter") if issue[role]]
    places += [" ".join(issue["labels"]), *issue["imported_fields"].values()]
    if issue["priority"] == "none":
        places.append("No priority")
    return any(words(cell) <= words(place) for place in places) or is_among_dates(cell, issue)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_every_cell_is_on_its_issue_or_among_the_problems(web, sample):
    result = web.run(sample.read_bytes())
    french = sample.stem == "redmine-french"
    text = io.StringIO(sample.read_text("cp1252" if french else "utf-8-sig"))
    _, *rows = csv.reader(text, delimiter=";" if french else ",")
    assert result["imported"] == len(rows) > 0
    lost = []
    for number, cells in enumerate(rows, 1):
        issue = web.get(f"issues/{number}")
        parent = web.get(f"issues/{issue['parent']}")["alias"] if issue["parent"] else None
        problems = " ".join(e["message"] for e in result["problems"] if e["row"] == number + 1)
        lost += [
            (number, cell)
            for cell in filter(str.strip, cells)
            if not (cell == parent or f"“{cell}”" in problems or is_on(cell, issue))
        ]
    assert lost == []
