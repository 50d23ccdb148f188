import random
from urllib.parse import quote

import pytest

from saas.tracker.batch import commit
from saas.tracker.documents import Issue, SearchIndex
from saas.tracker.tasks import index_project
from tests.saas.tracker.clients import ISSUES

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


def search(api, words):
    return api.numbers(f"status=all&q={quote(words)}")


@pytest.fixture
def reindex(acme):
    def run():
        with acme.enter():
            index_project("WEB")
            return SearchIndex.objects.get(project="WEB")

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


def test_search_agrees_with_the_text_through_any_edits_and_merges(api, reindex):
    chance, vocabulary = random.Random(5), ["ash", "birch", "cedar", "elm", "fir"]
    titles, deleted, most_segments = {}, {}, 0
    for _ in range(70):
        word, roll = chance.choice(vocabulary), chance.random()
        number = chance.choice(list(titles)) if titles else None
        if roll < 0.45 or number is None:
            titles[api.create(word)["number"]] = word
        elif roll < 0.8:
            titles[number] = api.patch(f"{ISSUES}/{number}", {"title": word})["title"]
        elif roll < 0.93 or not deleted:
            api.delete(f"{ISSUES}/{number}")
            deleted[number] = titles.pop(number)
        else:
            number, titles[number] = deleted.popitem()
            api.post(f"{ISSUES}/{number}/restore")
        if chance.random() < 0.4:
            most_segments = max(most_segments, len(reindex().segments))
        assert sorted(search(api, word)) == sorted(n for n in titles if titles[n] == word)
    assert 1 < most_segments <= 5


def test_a_search_has_what_it_read_directly_indexed(acme, api, worker):
    api.create("Waiting")
    assert search(api, "waiting") == [1]
    worker.run()
    with acme.enter():
        assert SearchIndex.objects.get(project="WEB").last_number == 1


def test_a_key_or_an_alias_opens_its_issue(acme, api, reindex):
    with acme.enter():
        for alias in ("OLD-7", "OLD-70", "10", "10"):
            commit(
                "WEB", lambda b, alias=alias: b.add(Issue(project="WEB", title="x", alias=alias))
            )
    browser = acme.browser()
    for _ in range(2):
        for typed, number in {"web-3": 3, " old-7 ": 1, "OLD-70": 2}.items():
            found = browser.get(acme.url("search/"), {"q": typed})
            assert found.url == acme.url(f"projects/WEB/issues/{number}/")
        assert browser.get(acme.url("search/?q=10")).text.count('class="issue-row"') == 2
        assert "No issues match" in browser.get(acme.url("search/?q=WEB-99")).text
        reindex()
