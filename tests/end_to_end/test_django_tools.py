"""Follow the pages on Django's tools and on quotas."""

import re
import subprocess

from tests.support.manual import blocks, page_text

FILES = re.findall(
    r"(?:Append to|[Cc]reate) `([\w/.]+)`:\n\n```python\n((?s:.*?))```",
    page_text("django-tools.md") + page_text("quotas.md"),
)
TEMPLATES = {
    "reader_list": "{{ reader_list|join:', ' }}",
    "reader_form": "{{ form }}{{ fines }}",
    "reader_confirm_delete": "{{ form }}",
    "pay": "{{ fine.amount }} {{ fine.status.label }}",
}
TESTS = """
from django.test import Client
from shelf.documents import Fine
from shelf.quotas import BOOKS
from tenants import QuotaExceeded, workspace_url

class ManualTests(TestCase):
    document_fixtures = ["books"]

    def test_pages(self):
        url, ann = self.workspace.url, {"name": "Ann", "email": "ann@example.com"}
        self.assertContains(self.client.post(url("readers/new/"), ann, follow=True), "Ann")
        self.assertContains(self.client.get(url("readers/1/")), "Email address")
        fine = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-amount": "2.50", "0-status": "due"}
        self.client.post(url("readers/1/"), ann | {f"fine_set-{k}": v for k, v in fine.items()})
        self.assertContains(self.client.post(url("readers/1/delete/")), "while it has fines")
        link = workspace_url("pay", Fine.objects.get().token)
        self.assertContains(Client().post(link), "2.50 Paid")
        self.client.post(url("admin/shelf/fine/"), {"action": "waive", "_selected_action": 1})
        assert Fine.objects.get().amount == 0
        self.assertContains(self.client.get(url("admin/shelf/reader/1/change/")), "Fines")
        self.assertContains(self.workspace.api().get(url("api/readers/")), '"results":[{"id":1')
        BOOKS.check(99)
        self.assertRaises(QuotaExceeded, BOOKS.check, 100)
"""


def test_the_manuals_code_passes_its_tests(project):
    for name, code in FILES:
        project.append(name, code)
    for name, text in TEMPLATES.items():
        project.append(f"shelf/templates/shelf/{name}.html", text)
    project.append("shelf/fixtures/books.json", *blocks("testing.md", "json"))
    project.append("shelf/tests.py", blocks("testing.md", "python")[-1] + TESTS)
    command = ["python", "manage.py", "test"]
    done = subprocess.run(command, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Ran 2 tests" in done.stderr
