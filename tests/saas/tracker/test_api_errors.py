"""The API says what it does not understand, in JSON, and its own examples work."""

from saas.tracker.documents import Issue
from storage_backends import bulk_save
from tests.saas.tracker.clients import ISSUES

ONE = f"{ISSUES}/1"


def test_an_unknown_field_is_refused_and_a_reply_can_be_sent_back(api):
    api.create(assignee="me", due="2030-01-01")
    comment = api.comment(1, "Hello")
    replies = {
        f"{ONE}/comments/1": comment,
        ONE: api.get(ONE),
        "projects/WEB": api.get("projects/WEB"),
    }
    for path, reply in replies.items():
        assert api.patch(path, reply) == reply
        assert (
            '"description"' in api.patch(path, reply | {"description": "x"}, expect=422)["detail"]
        )
    api.post(ISSUES, replies[ONE], expect=201)
    api.post(ISSUES, {"title": "A", "description": "x"}, expect=422)
    api.patch(ISSUES, {"numbers": [1], "title": "A"}, expect=422)


def test_a_search_fills_the_largest_page(acme, api, worker):
    with acme.enter():
        bulk_save(Issue(project="WEB", title="Word") for _ in range(1001))
    for path in (ISSUES, "issues"):
        page = api.get(f"{path}?q=word&limit=1000")
        assert len(page["items"]) == 1000
        assert page["next"]


def test_a_huge_body_and_a_wrong_method_get_json(api):
    assert "too large" in api.post(ISSUES, {"title": "x" * 3 * 2**20}, expect=413)["detail"]
    response = api.client.put(api.root + ISSUES)
    assert (response.status_code, "POST" in response["Allow"]) == (405, True)
    assert "POST" in response.json()["detail"]


def test_every_body_that_the_docs_page_prefills_works(api):
    for _ in range(2):
        api.create()
    api.comment(1, "Hello")
    spec, tried = api.get("openapi.json"), 0
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                schema = spec["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
                url = path.format(key="WEB", number=1, serial=1).partition("api/v1/")[2]
                api.call(
                    method, url, schema["examples"][0], expect=201 if method == "post" else 200
                )
                tried += 1
    assert tried == 8
