from datetime import datetime
from unittest.mock import patch
from urllib.parse import quote

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from saas.tracker.documents import Issue, Project
from saas.tracker.legacy import SearchIndex, TextEdit
from saas.tracker.upkeep import tidy
from storage_backends import Document, FileName, bulk_save, markers, save_file
from storage_backends.calls import listen
from storage_backends.documents.document import registry
from storage_backends.store import current_store
from tenants.lifecycle.search import tidy_search
from tests.saas.tracker.clients import ISSUES
from tests.support.commands import tenant_command

TEXTS = {
    "Crème BRÛLÉE": ["creme", "brulee", "crème brû", '"creme brulee"'],
    "Straße in Łódź": ["STRASSE", "lodz"],
    "ログイン画面が表示されない": ["画面", "ログイン", "ﾛｸﾞｲﾝ", "表示"],
    "无法保存设置": ["保存", "置"],
    "로그인이 안됩니다": ["로그인"],
    "ไม่สามารถเข้าสู่ระบบ": ["เข้าสู่"],
    "Ошибка: ещё раз": ["ОШИБК", "еще"],
    "Σφάλμα σύνδεσης": ["σφαλμα", "ΣΥΝΔΕΣΗΣ"],
    "مُشْكِلَة": ["مشكلة"],
    "लॉगिन समस्या": ["समस्या"],
    "Crash in user_id.py 🔥": ["user_id", "🔥"],
}


with patch.dict(registry, clear=True):

    class OldIndex(Document):
        """As release 0.1.0 declared it."""

        project: str
        segments: list[FileName]
        sizes: list[int] = [1, 1]
        last_number: int = 1
        last_edit: int = 0
        updated: datetime

        class Meta:
            name, group = "search_index", "project"


def search(api, words):
    return api.numbers(f"status=all&q={quote(words)}")


@pytest.fixture
def reindex(acme):
    def run():
        with acme.enter():
            tidy_search()

    return run


@pytest.mark.parametrize("indexed", [False, True])
def test_search_ignores_case_and_accents_in_any_script(api, reindex, indexed):
    for title in TEXTS:
        api.create(title)
    if indexed:
        reindex()
    for number, queries in enumerate(TEXTS.values(), 1):
        assert {query: search(api, query) for query in queries} == {q: [number] for q in queries}
    for miss in ["面画", '"brulee creme"', "creme lodz", "reme", "OR", '"', "*", "NEAR(a"]:
        assert search(api, miss) == []


def test_an_edit_is_found_at_once_and_titles_come_first(profile, api, reindex):
    api.create("Printer", body="Out of paper")
    api.create("Paper cuts")
    api.create("Stapler")
    reindex()
    api.comment(3, "Jammed with paper")
    assert search(api, "paper") == [2, 3, 1]
    api.patch(f"{ISSUES}/1", {"body": "Out of toner"})
    api.delete(f"{ISSUES}/2")
    for _ in range(2):
        assert (search(api, "paper"), search(api, "printer toner")) == ([3], [1])
        reindex()


def test_a_deleted_issue_is_not_found_until_it_is_restored(api, reindex):
    api.create("Printer")
    api.comment(1, "Out of toner")
    reindex()
    api.delete(f"{ISSUES}/1")
    reindex()
    assert search(api, "toner") == []
    api.post(f"{ISSUES}/1/restore")
    assert search(api, "printer toner") == [1]


def test_a_page_of_a_thousand_works_and_a_rare_filter_reads_few_matches(acme, api, reindex):
    with acme.enter():
        bulk_save(Issue(project="WEB", number=n, title="Common") for n in range(1, 1101))
    reindex()
    assert len(api.get(f"{ISSUES}?q=common&limit=1000")["items"]) == 1000
    for narrowing in ("label=none", "priority=urgent", "assignee=me", "status=done", "sort=due"):
        with listen((calls := []).append):
            assert api.numbers(f"q=common&{narrowing}") == []
        assert sum(call.entities for call in calls) < 300, narrowing


def test_the_issue_that_a_query_names_comes_first_and_once(api):
    for title in ("About WEB-1", "See WEB-1", "Also WEB-1"):
        api.create(title)
    assert search(api, "web-1") == [1, 3, 2]
    first = api.get(f"{ISSUES}?q=web-1&limit=1")
    second = api.get(f"{ISSUES}?q=web-1&limit=1&cursor={first['next']}")
    assert [issue["number"] for issue in first["items"] + second["items"]] == [1, 3]


def test_the_index_of_the_last_release_blocks_nothing_and_is_removed(
    acme, api, tmp_path, monkeypatch
):
    api.create("Printer")
    with acme.enter():
        kept, lost = (save_file(ContentFile(text)) for text in (b"kept", b"lost"))
        OldIndex(project="WEB", segments=[kept, lost], updated=timezone.now()).save()
        Project.objects.filter(key="WEB").update(has_leftovers=True)
        TextEdit(project="WEB", serial=1, number=1).save()
        current_store().route.source.files.delete(lost)
    tenant_command("export", "acme", tmp_path / "acme.tar.gz")
    acme.move("gold")
    assert search(api, "printer") == [1]
    monkeypatch.setattr(markers, "KEPT_FOR", -10)
    with acme.enter():
        tidy()
        markers.collect_garbage(10)
        assert not SearchIndex.objects.scan().exists()
        assert not TextEdit.objects.scan().exists()
        assert kept not in current_store().route.source.files.listdir("")[1]


def test_a_key_or_an_alias_opens_its_issue(acme, api, reindex):
    with acme.enter():
        for alias in ("OLD-7", "OLD-70", "10", "10"):
            Issue(project="WEB", title="x", alias=alias).save()
    browser = acme.browser()
    for _ in range(2):
        for typed, number in {"web-3": 3, " old-7 ": 1, "OLD-70": 2}.items():
            found = browser.get(acme.url("search/"), {"q": typed})
            assert found.url == acme.url(f"projects/WEB/issues/{number}/")
        assert browser.get(acme.url("search/?q=10")).text.count('class="issue-row"') == 2
        assert "No issues match" in browser.get(acme.url("search/?q=WEB-99")).text
        reindex()
