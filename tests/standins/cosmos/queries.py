"""The known queries: in one partition an ordered range or a list of ids, and one across all."""

import json
import re
from collections.abc import Iterable
from functools import cache, reduce
from typing import Any, NamedTuple

from tests.standins.cosmos import charges, indexing
from tests.standins.cosmos.store import LogicalPartition
from tests.standins.cosmos.wire import Refusal, Reply, Request, dumps, unknown

PAGE_BYTES = 4 * 1024 * 1024
DEFAULT_PAGE = 100
RESERVED = {"value", "order", "select", "from", "where", "top", "group", "join", "in", "as", "by"}

PATH = r"c(?:\.\w+|\['[^'\\]+'\])+"
FIELD = re.compile(rf"({PATH})(?: AS (\w+))?")
QUERY = re.compile(
    rf"SELECT TOP (@\w+) (.+) FROM c WHERE ({PATH}) (>=?) (@\w+) AND \3 < (@\w+) ORDER BY \3"
)
LOOKUP = re.compile(r"SELECT \* FROM c WHERE c\.id IN \((@\w+(?:, @\w+)*)\)")
ACROSS = "SELECT VALUE c.scope FROM c WHERE STARTSWITH(SUBSTRING(c.id, @at, @length), @prefix)"

# The most rows that there can be, and each one's place in the order with its item.
Matches = tuple[int, Iterable[tuple[str, str]]]


class Query(NamedTuple):
    # Each output name's path, or None for whole items.
    fields: dict[str, list[str]] | None
    path: str
    inclusive: bool
    # The parameters that hold the limit, the start and the stop.
    parameters: tuple[str, str, str]


def run_query(
    partition: LogicalPartition, request: Request, consistency: str, page_cap: int | None
) -> Reply:
    if request.headers.get("content-type") != "application/query+json":
        raise Refusal(400, "A query's content type is application/query+json.")
    body = request.json()
    given = {parameter["name"]: parameter["value"] for parameter in body.get("parameters", [])}
    resume = json.loads(request.headers.get("x-ms-continuation", "null"))
    if lookup := LOOKUP.fullmatch(body["query"]):
        limit, matches = _look_up(partition, lookup[1].split(", "), given, resume)
        fields = None
    else:
        query = _parse(body["query"])
        limit, matches = _scan(partition, query, given, resume)
        fields = query.fields
    size = int(request.headers.get("x-ms-max-item-count", DEFAULT_PAGE))
    size = min(limit if size < 0 else size, limit if page_cap is None else page_cap)

    rows, loaded, sent, headers = [], 0, 0, {}
    for term, item in matches:
        row = _select(fields, item)
        sent += len(row)
        if len(rows) == size or sent > PAGE_BYTES:
            headers["x-ms-continuation"] = json.dumps([limit - len(rows), term])
            break
        rows.append(row)
        loaded += len(item)
    headers["x-ms-item-count"] = str(len(rows))
    page = f'{{"Documents":[{",".join(rows)}],"_count":{len(rows)}}}'
    return Reply(200, page, charges.query(len(rows), loaded, consistency), headers)


def run_across(
    items: list[dict[str, Any]], request: Request, consistency: str, page_cap: int | None
) -> Reply:
    """Read a whole container, or filter it. The gateway cannot sort or aggregate across keys."""
    rows = items
    if request.kind == "query":
        body = request.json()
        if not request.flag("x-ms-documentdb-query-enablecrosspartition"):
            raise Refusal(400, "A query across partitions must say that it is one.")
        if body["query"] != ACROSS:
            raise unknown(f"the query {body['query']!r} across partitions")
        given = {parameter["name"]: parameter["value"] for parameter in body["parameters"]}
        part = slice(given["@at"], given["@at"] + given["@length"])
        items = [item for item in items if item["id"][part].startswith(given["@prefix"])]
        rows = [item["scope"] for item in items]
    elif request.method != "GET":
        raise Refusal(400, "The partition key does not match the container's.", 1001)
    start = int(request.headers.get("x-ms-continuation", 0))
    size = int(request.headers.get("x-ms-max-item-count", DEFAULT_PAGE))
    stop = start + min(size if size > 0 else DEFAULT_PAGE, page_cap or len(rows))
    page = rows[start:stop]
    headers = {"x-ms-item-count": str(len(page))}
    if stop < len(rows):
        headers["x-ms-continuation"] = str(stop)
    charge = charges.query(len(page), len(dumps(items[start:stop])), consistency)
    return Reply(200, dumps({"Documents": page, "_count": len(page)}), charge, headers)


def _scan(
    partition: LogicalPartition, query: Query, given: dict[str, Any], resume: list[Any] | None
) -> Matches:
    if not indexing.is_indexed(partition.container.indexing_policy, query.path):
        raise Refusal(400, "The index path corresponding to the order-by item is excluded.")
    limit, start, stop = _arguments(query, given)
    limit, start = resume or (limit, start)
    return limit, partition.scan(query.path, start, stop, limit)


def _look_up(
    partition: LogicalPartition, names: list[str], given: dict[str, Any], resume: list[Any] | None
) -> Matches:
    if not all(isinstance(given.get(name), str) for name in names):
        raise unknown("ids that are not strings")
    # Azure promises no order here, so this is not the one that a caller would count on.
    ids = sorted({given[name] for name in names}, reverse=True)
    ids = ids[ids.index(resume[1]) :] if resume else ids
    return len(ids), [(id, body) for id in ids if (body := partition.read(id))]


@cache
def _parse(text: str) -> Query:
    if not (match := QUERY.fullmatch(text)):
        raise unknown(f"the query {text!r}")
    limit, selection, path, comparison, start, stop = match.groups()
    if RESERVED & {word.lower() for word in re.findall(r"(?:c\.| AS )(\w+)", text)}:
        raise Refusal(400, "Syntax error: a keyword is used as a name.")
    fields = None if selection == "*" else dict(map(_field, selection.split(", ")))
    return Query(fields, "/" + "/".join(_segments(path)), comparison == ">=", (limit, start, stop))


def _field(text: str) -> tuple[str, list[str]]:
    if not (match := FIELD.fullmatch(text)):
        raise unknown(f"the selection {text!r}")
    segments = _segments(match[1])
    return match[2] or segments[-1], segments


def _segments(path: str) -> list[str]:
    return [plain or quoted for plain, quoted in re.findall(r"\.(\w+)|\['([^']+)'\]", path)]


def _arguments(query: Query, given: dict[str, Any]) -> tuple[int, str, str]:
    limit, start, stop = map(given.get, query.parameters)
    if not (isinstance(limit, int) and 0 <= limit < 2**31):
        raise Refusal(400, "TOP takes a whole number that fits 32 bits.")
    if not (isinstance(start, str) and isinstance(stop, str)):
        raise unknown("bounds that are not strings")
    return limit, start if query.inclusive else start + "\0", stop


def _select(fields: dict[str, list[str]] | None, body: str) -> str:
    if fields is None:
        return body
    item = json.loads(body)
    row = {name: reduce(dict.get, path, item) for name, path in fields.items()}
    return dumps({name: value for name, value in row.items() if value is not None})
