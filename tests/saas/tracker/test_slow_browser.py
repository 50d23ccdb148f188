"""The tracker on a slow network and a touch screen: nothing typed or chosen is lost."""

import re

import pytest
from playwright.sync_api import expect

from tests.saas.tracker.test_browser import project, workspace  # noqa: F401
from tests.support.browser import TOUCH, follow, inspect, sign_in, slow_down

WIDEST = "document.documentElement.scrollWidth"


@pytest.fixture
def visit(demo, project, new_page):  # noqa: F811
    """Open a page of the project, and slow down everything after that."""

    def open_page(path, allow=(), **options):
        page = new_page(allow, **(options or TOUCH))
        sign_in(page, demo)
        page.goto(project[0] + path)
        return slow_down(page)

    return open_page


@pytest.fixture
def stored(project):  # noqa: F811
    """Return an issue as the API has it, after someone else has made any given changes."""
    _, api, issues = project

    def issue(number, **changes):
        path = f"{issues}/{number}"
        return (api.patch(path, json=changes) if changes else api.get(path)).json()

    return issue


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, menu, name):
    page.locator(f"#{menu}").tap()
    button(page, name).tap()


def edit(page):
    page.get_by_role("link", name="Edit", exact=True).tap()
    expect(page.get_by_label("Title")).to_be_focused()
    return page.get_by_label("Description")


def test_tapping_a_suggested_mention_completes_it(visit):
    page = visit("issues/1/", color_scheme="dark", **TOUCH)
    box = edit(page)
    box.fill("Ask @own")
    suggestion = page.locator(".editor .dropdown-item")
    expect(suggestion).to_be_visible()
    inspect(page, "mention-dark")
    suggestion.tap()
    expect(box).to_have_value("Ask @owner ")
    expect(box).to_be_focused()


def test_a_double_tap_on_a_mention_does_not_reach_cancel_under_it(visit):
    page = visit("issues/1/")
    box = edit(page)
    box.fill("Ask @own")
    suggestion = page.locator(".editor .dropdown-item")
    expect(suggestion).to_be_visible()
    # Which suggestion covers Cancel depends on the fonts, so Cancel is put under this one.
    page.get_by_role("link", name="Cancel").evaluate(
        """(link, { x, y, width, height }) => Object.assign(link.style, { position: "fixed",
        left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` })""",
        suggestion.bounding_box(),
    )
    suggestion.dblclick()
    expect(box).to_have_value("Ask @owner ")
    expect(box).to_be_focused()


def test_a_double_tap_on_a_status_presses_nothing_under_its_menu(visit, stored):
    page = visit("issues/1/")
    page.locator("#status").tap()
    button(page, "Done").dblclick()
    expect(page.locator("#status")).to_contain_text("Done")
    expect(page.locator("details.menu[open]")).to_have_count(0)
    assert stored(1)["status"] == "done"


def test_a_sub_issues_draft_stays_with_its_parent(visit):
    page = visit("new/?parent=1")
    address, title = page.url, page.get_by_label("Title")
    title.fill("Part of the first")
    page.goto(address.removesuffix("?parent=1"))
    expect(title).to_have_value("")
    page.goto(address)
    expect(title).to_have_value("Part of the first")


def test_a_draft_left_at_a_conflict_never_replaces_the_other_text_unseen(visit, stored):
    page = visit("issues/1/", allow=["409"])
    box = edit(page)
    box.fill("Mine")
    stored(1, body="Theirs")
    button(page, "Save").tap()
    expect(page.locator(".theirs")).to_contain_text("Theirs")
    box.fill("Mine, longer")

    page.reload()
    expect(edit(page)).to_have_value("Theirs")
    inspect(page, "draft-offered")
    button(page, "Restore the draft").tap()
    expect(box).to_have_value("Mine, longer")
    button(page, "Save").tap()
    expect(page.locator(".theirs")).to_contain_text("Theirs")

    page.reload()
    edit(page)
    page.get_by_label("Title").fill("Renamed")
    button(page, "Save").tap()
    expect(page.locator("h1")).to_have_text("Renamed")
    assert stored(1)["body"] == "Theirs"


def test_changes_in_quick_succession_all_hold_and_interrupt_no_writing(visit, stored):
    stored(1, body="- [ ] One\n- [ ] Two")
    page = visit("issues/1/")
    for box in page.locator("#description input").all():
        box.tap()
    description = edit(page)
    page.get_by_label("Title").fill("Still being written")
    choose(page, "status", "Backlog")
    choose(page, "status", "In progress")
    choose(page, "priority", "High")
    comment, text = page.get_by_label("Comment", exact=True), "escape plans made slowly"
    comment.tap()
    page.keyboard.type(text, delay=60)
    expect(page.locator("#priority")).to_contain_text("High")
    expect(comment).to_have_value(text)
    expect(comment).to_be_focused()
    expect(description).to_be_visible()
    expect(page.get_by_label("Title")).to_have_value("Still being written")
    issue = stored(1)
    assert (issue["status"], issue["body"]) == ("in_progress", "- [x] One\n- [x] Two")

    for key in ("Control+Enter", "Control+Enter", *"next"):
        page.keyboard.press(key)
    expect(page.locator(".comment .prose")).to_have_text([text])
    expect(comment).to_have_value("next")
    expect(comment).to_be_focused()


def test_cards_moved_in_quick_succession_all_stay_moved(visit, stored):
    page = visit("board/", has_touch=True)
    for title in ("First", "Second"):
        page.locator(".issue-card", has_text=title).drag_to(page.locator("[data-status=done]"))
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator("[data-status=in_progress] .issue-title")).to_be_focused()
    follow(page.get_by_role("link", name="Issues", exact=True))
    assert [stored(number)["status"] for number in (1, 2)] == ["done", "in_progress"]


def test_a_move_that_cannot_be_sent_is_undone_with_a_reason(visit):
    page = visit("board/", allow=["ERR_FAILED"])
    page.route("**/set/", lambda route: route.abort())
    page.get_by_role("link", name="First").press("Shift+ArrowRight")
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    expect(page.locator("[data-status=todo] .issue-card")).to_have_count(3)


def test_a_new_issue_survives_a_reload_whole(visit, stored):
    page = visit("new/")
    typed = {"Title": "Kept", "Description": "All of it", "Labels": "bug", "Due date": "2031-02-03"}
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    page.locator("[name=priority]").select_option("high")
    page.reload()
    button(page, "Create issue").dblclick()
    expect(page.locator("h1")).to_have_text("Kept")
    fields = [stored(4)[name] for name in ("body", "labels", "due", "priority")]
    assert fields == ["All of it", ["bug"], "2031-02-03", "high"]
    page.go_back()
    expect(page.get_by_label("Title")).to_have_value("")


def test_drafts_end_at_sign_out_and_never_show_to_another_person(demo, page):
    address = f"{demo.url}/w/demo-bronze/projects/WEB/new/"
    sign_in(page, demo)
    page.goto(address)
    page.get_by_label("Title").fill("Private")
    page.context.clear_cookies()
    sign_in(page, demo, "member@example.com")
    page.goto(address)
    expect(page.get_by_label("Title")).to_have_value("")

    page.get_by_label("Title").fill("Private too")
    page.get_by_label("Account and settings").click()
    follow(page.get_by_role("link", name="Sign out"))
    # Other tests share the session, so the server is not told.
    page.route("**/logout/", lambda route: route.fulfill(body="Signed out"))
    follow(button(page, "Sign out"))
    assert page.evaluate("sessionStorage.length") == 0


def test_the_bulk_bar_is_beside_the_selection_and_a_refusal_keeps_both(visit, stored):
    page = visit("", allow=["422"])
    for key in ("j", "x", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("New status")).to_be_focused()
    page.get_by_label("New status").select_option("done")
    page.get_by_label("Labels to add").fill("x" * 300)
    button(page, "Apply").tap()
    expect(page.locator("#bulk [data-error]")).to_contain_text(re.compile("label", re.I))
    inspect(page, "bulk-refused")
    page.get_by_label("Labels to add").fill("bug")
    button(page, "Apply").tap()
    expect(page.locator(".issue-title")).to_have_text(["Second", "First"])
    expect(page.locator("#bulk")).to_be_hidden()
    assert stored(3)["labels"] == ["bug"]


def test_filters_keep_the_focus_and_back_shows_what_is_true(visit, stored):
    stored(1, priority="high")
    page = visit("")
    priority, titles = page.get_by_label("Priority", exact=True), page.locator(".issue-title")
    priority.focus()
    while priority.input_value() != "high":
        page.keyboard.press("ArrowDown")
    expect(titles).to_have_text(["First"])
    expect(priority).to_be_focused()
    expect(priority).to_have_value("high")

    follow(titles)
    stored(2, priority="high")
    page.go_back()
    expect(titles).to_have_text(["Second", "First"])
    while "priority=" in page.url:
        page.go_back()
    expect(titles).to_have_count(3)
    expect(priority).to_have_value("")


def test_back_after_deleting_an_issue_offers_to_restore_it(visit):
    page = visit("issues/1/", allow=["410"])
    button(page, "Delete issue").tap()
    expect(page.locator(".issue-title")).to_have_text(["Third", "Second"])
    page.go_back()
    expect(button(page, "Restore")).to_be_visible()


def test_a_tap_beside_a_rows_box_selects_the_row(visit):
    page = visit("")
    box = page.locator("[name=numbers]").first
    corner = box.bounding_box()
    page.touchscreen.tap(corner["x"] - 8, corner["y"] + 8)
    expect(box).to_be_checked()


def test_long_names_fit_a_phone(demo, project, stored, new_page):  # noqa: F811
    (address, api, issues), word = project, "W" * 100
    api.patch(issues.removesuffix("/issues"), json={"name": word}).raise_for_status()
    assert stored(1, title=word, body=word, labels=[word[:30]], assignee="me")["title"] == word
    api.post(f"{issues}/1/comments", json={"body": word}).raise_for_status()
    page = new_page(color_scheme="dark", **TOUCH)
    sign_in(page, demo)
    paths = ["", "board/", "new/", "issues/1/", "settings/", "../../", "../../mine/"]
    for number, path in enumerate(paths):
        page.goto(address + path)
        # Other tests rely on the demo users' names, so they grow only on the page.
        page.locator("main b").evaluate_all("(all, w) => all.forEach(b => b.append(w))", word)
        assert page.evaluate(WIDEST) == TOUCH["viewport"]["width"], path
        inspect(page, f"long-{number}")


def test_an_empty_usage_bar_is_dark_in_the_dark(demo, new_page):
    page = new_page(color_scheme="dark", **TOUCH)
    sign_in(page, demo)
    page.goto(f"{demo.url}/w/demo-bronze/settings/usage/")
    expect(page.locator("progress").first).to_have_css("background-color", "rgb(48, 50, 59)")
    expect(page.locator("progress").first).to_have_css("appearance", "none")
    inspect(page, "usage-dark")
