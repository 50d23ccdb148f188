from html import unescape

import pytest
from django.utils.html import strip_tags

from saas.tracker import markdown
from saas.tracker.markdown import find_item, mentions, render_all, with_tick
from tenants.web.urlconf import using


@pytest.fixture
def render(acme, api):
    api.post("projects", {"key": "APP", "name": "App"}, expect=201)
    with acme.enter(), using("saas.workspace_urls"):
        yield lambda text: render_all([text], "WEB")[0]


def test_keys_of_real_projects_are_linked_outside_code_and_links(render):
    html = render("WEB-1, APP-22, UTF-8, `WEB-3`, [WEB-4](https://example.com) and setup.py")
    assert html.count("<a ") == 3
    assert 'href="/projects/WEB/issues/1/"' in html
    assert 'href="/projects/APP/issues/22/"' in html


def test_checklists_code_and_tables_are_rendered(render):
    html = render("- [x] Done\n- [ ] Not\n\n```\n<a>\n```\n\n|a|\n|-|\n|b|")
    assert (html.count('type="checkbox"'), html.count("checked=")) == (2, 1)
    assert "<code>&lt;a&gt;\n</code>" in html
    assert "<td>b</td>" in html


def test_html_scripts_and_foreign_images_stay_harmless(render):
    html = render(
        "<script>x()</script> <img src=x onerror=x()> [a](javascript:x()) "
        "![b](https://example.com/b.png)"
    )
    assert not any(part in html for part in ("<script", "<img", 'href="javascript'))
    assert 'href="https://example.com/b.png"' in html


def test_mentions_leave_out_code_and_addresses():
    text = "@Owner, (@a.b@example.com) me@example.com `@code`\n\n    @block"
    assert mentions(text) == {"owner", "a.b@example.com"}


def test_a_tick_changes_its_own_item_and_nothing_else():
    text = "```\r\n- [ ] code\r\n```\r\n- [X] one\r\n  - [ ] two [ ]\u2028\r\n"
    assert with_tick(text, find_item(text, 0), False) == text.replace("[X]", "[ ]")
    assert with_tick(text, find_item(text, 1), True) == text.replace("[ ] two", "[x] two")
    assert find_item(text, 2) is None


def test_a_very_long_page_shows_its_later_texts_as_typed():
    *_, last = render_all(["a" * 100_000] * 8 + ["**<b>**"], "WEB")
    assert ">**&lt;b&gt;**</pre>" in last


LONG_LINK = f"[a]: https://example.com/{'x' * 50_000}\n\n"
COSTLY = {
    "wide table": "|a" * 250 + "\n" + "|-" * 250 + "\n" + "x\n" * 260,
    "quoted wide table": "> " + "|a" * 250 + "\n> " + "|-" * 250 + "\n" + "> x\n" * 260,
    "wide header": "|a" * 24_000 + "\n" + "|-" * 24_000,
    "repeated link": LONG_LINK + "[a] " * 12_000,
    "link repeated a little": LONG_LINK + "[a] " * 100,
    "repeated image": LONG_LINK + "![a] " * 100,
    "brackets": "[" * 50_000,
    "items": "- a\n" * 20_000,
    "issue keys": "WEB-1 " * 15_000,
    "addresses": "a@b.co " * 14_000,
    "deep quote": "> " * 50 + "still here",
}


@pytest.mark.parametrize("name", COSTLY)
def test_text_that_would_cost_too_much_is_shown_as_typed(name, monkeypatch):
    monkeypatch.setattr(markdown, "SECONDS_A_TEXT", 60)
    monkeypatch.setattr(markdown, "reverse", lambda *args, **kwargs: "/")
    [html] = render_all([COSTLY[name]], "WEB")
    assert html.startswith("<pre")
    assert unescape(strip_tags(html)) == COSTLY[name]


def test_saving_and_ticking_parse_no_further_than_showing_does():
    text = "- [ ] @owner\n\n" + COSTLY["wide table"]
    assert (mentions(text), find_item(text, 0)) == (set(), None)


def test_long_ordinary_text_is_formatted_and_not_cached(monkeypatch):
    monkeypatch.setattr(markdown, "SECONDS_A_TEXT", 60)
    kept = []
    monkeypatch.setattr(markdown._cache, "set", lambda *entry: kept.append(entry))
    section = "## Step\n\nSome **words**, " + "and more of them, " * 20 + "\n\n- `a`\n- b\n\n"
    [html] = render_all([section * 150 + "|a|b|\n|-|-|\n" + "|1|2|\n" * 100], "WEB")
    assert (html.count("<h2>"), html.count("<td>"), kept) == (150, 200, [])
