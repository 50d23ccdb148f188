import re
from html import unescape

from tenants import Role

ISSUES = "projects/WEB/issues"
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


class Api:
    """Calls the JSON API in this process, and checks each reply's status."""

    def __init__(self, workspace, role=Role.OWNER):
        self.client, self.root = workspace.api(role), workspace.url("api/v1/")

    def call(self, method, path, body=None, *, expect=200, **headers):
        options = {"data": body, "content_type": "application/json"} if body is not None else {}
        response = getattr(self.client, method)(self.root + path, headers=headers, **options)
        assert response.status_code == expect, response.content
        return response.json() if response.content else None

    def get(self, path, **options):
        return self.call("get", path, **options)

    def post(self, path, body=None, **options):
        return self.call("post", path, body, **options)

    def patch(self, path, body, **options):
        return self.call("patch", path, body, **options)

    def delete(self, path, expect=204):
        return self.call("delete", path, expect=expect)

    def create(self, title="An issue", **fields):
        return self.post(ISSUES, {"title": title, **fields}, expect=201)

    def comment(self, number, body):
        return self.post(f"{ISSUES}/{number}/comments", {"body": body}, expect=201)

    def numbers(self, query=""):
        """Follow a list to its end, two issues at a time."""
        found, cursor = [], ""
        while cursor is not None:
            page = self.get(f"{ISSUES}?limit=2&{query}&cursor={cursor}")
            found += [issue["number"] for issue in page["items"]]
            cursor = page["next"]
        return found


def hidden_fields(response):
    pairs = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', response.text)
    return {name: unescape(value) for name, value in pairs}
