"""The mix in well-tuned SDK code, with gapless numbers, a history and a label filter.

It has one tenant and one project, so it reads no project. It has no moves, no search and no other
sort order, and cannot tell whether a commit whose reply was lost has landed.
"""

from collections import Counter
from datetime import UTC, datetime

from azure.cosmos import PartitionKey

from benchmarks import data
from storage_backends import calls

PERSON = {"email": data.OWNER, "name": data.OWNER}
INLINE_UP_TO = 1200
POLICY = {
    "indexingMode": "consistent",
    "includedPaths": [{"path": "/open/?"}, {"path": "/labels/*"}],
    "excludedPaths": [{"path": "/*"}],
}
OPEN = "SELECT TOP @limit * FROM c WHERE c.open >= @start AND c.open < @stop ORDER BY c.open"


class PlainTracker:
    def __init__(self, database, counts):
        """With `counts`, it also keeps how many issues have each status and each label."""
        key = PartitionKey("/project")
        self.container = database.create_container("issues", key, indexing_policy=POLICY)
        self.counts = counts
        self.commit(_insert({"id": "head", "number": 0, "counts": {}}))

    def list(self):
        bounds = {"@limit": 51, "@start": "0", "@stop": "a"}
        parameters = [{"name": name, "value": value} for name, value in bounds.items()]
        return list(
            self.container.query_items(
                OPEN,
                parameters=parameters,
                partition_key="WEB",
                max_item_count=51,
                response_hook=_charge,
            )
        )

    def detail(self, number):
        issue = self.read(f"{number:08}")
        return issue if "body" in issue else issue | self.read(f"body-{number}")

    def create(self, fields):
        head, now = self.read("head"), datetime.now(UTC).isoformat()
        number = head["number"] = head["number"] + 1
        self.count(head, dict.fromkeys([fields["status"], *fields["labels"]], 1))
        issue = {**fields, "id": f"{number:08}", "open": f"{number:08}", "reporter": PERSON}
        issue |= {"labels": dict.fromkeys(fields["labels"], f"open-{number:08}")}
        issue |= {"created": now, "updated": now, "events": 0}
        long = len(issue["body"]) > INLINE_UP_TO
        apart = [_insert({"id": f"body-{number}", "body": issue.pop("body")})] if long else []
        self.commit(_replace(head), _insert(issue), *apart)

    def close(self, number):
        issue, now = self.read(f"{number:08}"), datetime.now(UTC).isoformat()
        change = {"field": "status", "old": issue["status"], "new": "done"}
        heads = [self.read("head")] if self.counts else []
        for head in heads:
            self.count(head, {issue["status"]: -1, "done": 1})
        issue |= {"status": "done", "updated": now, "events": issue["events"] + 1}
        issue["labels"] = dict.fromkeys(issue["labels"], f"closed-{issue.pop('open')}")
        event = {"id": f"event-{number}-{issue['events']}", "author": PERSON, "created": now}
        self.commit(_replace(issue), _insert(event | {"changes": [change]}), *map(_replace, heads))

    def count(self, head, changes):
        if self.counts:
            (counts := Counter(head["counts"])).update(changes)
            head["counts"] = counts

    def read(self, id):
        return self.container.read_item(id, "WEB", response_hook=_charge)

    def commit(self, *operations):
        self.container.execute_item_batch(list(operations), "WEB", response_hook=_charge)


def _insert(item):
    return "create", (item | {"project": "WEB"},), {}


def _replace(item):
    return "replace", (item["id"], item), {"if_match_etag": item["_etag"]}


def _charge(headers, body):
    calls.report(calls.Call("plain", "", 0, 0, float(headers["x-ms-request-charge"])))
