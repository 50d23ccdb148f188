"""What edits keep, and what they report."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from saas.tracker.documents import EarlierText
from saas.tracker.pages import lists
from saas.tracker.values import TEXT_LENGTH
from tenants import Tenant
from tests.saas.tracker.clients import ISSUES, PNG
from tests.support.forms import Page

ONE = f"{ISSUES}/1"


def attach(acme, number):
    url = acme.url(f"api/v1/{ISSUES}/{number}/attachments")
    return acme.api().post(url, {"file": SimpleUploadedFile("a.png", PNG)}).json()["id"]


def test_history_keeps_each_earlier_description(profile, acme, api):
    texts = ["<b>First</b>", "😀" * TEXT_LENGTH, "🙂" * TEXT_LENGTH, "Last"]
    api.create(body=texts[0])
    for text in texts[1:]:
        body = f'{{"body": "{text}"}}'
        api.patch(ONE, body)
    assert [api.get(f"{ONE}/history/{serial}/body")["body"] for serial in (1, 2, 3)] == texts[:3]
    with acme.enter():
        assert [bool(each.file) for each in EarlierText.objects.filter(project="WEB")][1]
    browser = acme.browser()
    assert f"{ONE}/history/1/" in browser.get(acme.url(f"{ONE}/")).text
    assert "&lt;b&gt;First" in browser.get(acme.url(f"{ONE}/history/1/")).text


def test_two_people_tick_different_boxes_even_if_the_list_has_moved(acme, api):
    api.create(body="- [ ] one\n- [ ] **two**\n- [ ] three")
    browser, url = acme.browser(), acme.url(f"{ONE}/")
    marks = re.findall(
        r'<input[^>]* value="(\w+)"[^>]*> ', browser.get(url).text.partition('class="prose"')[2]
    )

    def tick(item):
        values = {"item": item, "done": "true", "seen_item": marks[item]}
        return browser.post(f"{url}tick/", values, follow=True).text

    assert "ticked <b>one</b>" in tick(0)
    api.patch(ONE, {"body": "- [ ] zero\n" + api.get(ONE)["body"].replace("three", "four")})
    tick(1)
    assert "Someone else changed the text" in tick(2)
    assert api.get(ONE)["body"] == "- [ ] zero\n- [x] one\n- [x] **two**\n- [ ] four"


def test_labels_ignore_case_and_only_real_changes_are_counted(acme, api):
    for labels in (["bug"], ["bug", "ui"], ["ui"]):
        api.create(labels=labels)
    outcome = api.patch(ISSUES, {"numbers": [1, 3], "remove_labels": ["Bug"], "add_labels": ["UI"]})
    assert outcome == {"changed": [1], "unchanged": [3], "skipped": {}}
    values = {"numbers": [1, 2, 3], "remove_labels": "BUG"}
    page = acme.browser().post(acme.url("projects/WEB/bulk/"), values, follow=True).text
    assert "1 issue updated. 2 needed no change." in page
    assert "bug" not in api.get("projects/WEB/labels")


def test_my_issues_counts_every_page(acme, api, monkeypatch):
    monkeypatch.setattr(lists, "PAGE", 1)
    for status in ("backlog", "todo", "todo", "todo", "done"):
        api.create(status=status, assignee="me")
    groups = acme.browser().get(acme.url("mine/")).context["groups"]
    assert [(len(shown), count) for _, shown, count in groups] == [(0, 0), (2, 3), (0, 1)]


def test_a_year_typed_as_27_is_refused_everywhere(acme, api):
    due = "0027-01-05"
    api.create()
    assert "four digits" in api.post(ISSUES, {"title": "A", "due": due}, expect=422)["detail"]
    for path in (f"{ONE}/set/", "projects/WEB/bulk/", "projects/WEB/new/"):
        values = {"title": "A", "numbers": 1, "due": due}
        assert "four digits" in acme.browser().post(acme.url(path), values, follow=True).text


def test_a_copied_image_outlives_its_first_issue(profile, acme, api):
    api.create()
    text = f"![shot](attachment:{attach(acme, 1)})"
    api.post("projects", {"key": "OPS", "name": "Operations"}, expect=201)
    copies = [
        ("WEB", api.create(body=text)["body"]),
        ("WEB", api.comment(2, text)["body"]),
        ("OPS", api.post("projects/OPS/issues", {"title": "A", "body": text}, expect=201)["body"]),
    ]
    api.delete(ONE)
    for key, body in copies:
        image = acme.browser().get(acme.url(f"projects/{key}/files/{body[-25:-1]}/"))
        assert image.getvalue() == PNG
    assert len(api.get(f"{ISSUES}/2/attachments")["items"]) == 1


def test_a_pages_images_do_not_spend_the_budget_and_nothing_else_passes_as_one(
    acme, api, configure
):
    api.create()
    url, browser = acme.url(f"projects/WEB/files/{attach(acme, 1)}/"), acme.browser()
    Tenant.objects.filter(pk=acme.tenant.pk).update(unlimited=False)
    configure(TIER_OPTIONS={"free": {"request_rate": 0.01, "request_burst": 2}})

    def statuses(url, times):
        return [browser.get(url, headers={"Accept": "image/*"}).status_code for _ in range(times)]

    assert set(statuses(url, 48)) == {200}
    assert statuses(acme.url(f"{ONE}/"), 4) == [200, 200, 200, 429]


def test_table_cells_are_aligned_without_a_style_attribute(acme, api):
    body = "| a | b | c |\n|:-:|--:|---|\n| 1 | 2 | <i> & 3 |"
    html = acme.browser().post(acme.url("projects/WEB/preview/"), {"body": body}).text
    cells = (
        '<td class="align-center">1</td><td class="align-right">2</td><td>&lt;i&gt; &amp; 3</td>'
    )
    assert cells in html.replace("\n", "")


def test_searching_for_cpp_does_not_match_every_word_in_c(api):
    for title in ("Port to C++", "Cache the menu", "Port to C#"):
        api.create(title)
    assert api.numbers("q=C%2B%2B") == [1]


def test_a_settings_page_opened_earlier_shows_a_rename_before_replacing_it(acme, api):
    browser, url = acme.browser(), acme.url("projects/WEB/settings/")
    form = Page(browser, url).form()
    api.patch("projects/WEB", {"name": "Renamed meanwhile"})
    refusal = form.send(browser, name="Mine")
    assert refusal.status_code == 409
    assert "Renamed meanwhile" in refusal.text
    assert api.get("projects/WEB")["name"] == "Renamed meanwhile"
    form.send(browser, name="Mine", seen_name=refusal.context["form"]["seen_name"])
    assert api.get("projects/WEB")["name"] == "Mine"
