"""Whatever was read from a file is stored, shown and exported."""

import json

from saas.tracker.imports import writing
from storage_backends import TooLarge

RELATED = (
    "Key,Title,Parent,Blocks,Created,Browser\n"
    "A-1,Child,A-3,A-2,2024-03-15,Netscape\n"
    "A-2,Orphan,Z-9,,2024-03-15 10:30,\n"
    "A-3,Epic,,,,\n"
)


def relations(project):
    links = project.get("issues/1/links")["items"]
    return project.get("issues/1")["parent"], [(e["kind"], e["issue"]["number"]) for e in links]


def test_parents_and_links_are_made_in_any_order_and_survive_an_export(profile, web, project_in):
    result = web.run(RELATED)
    assert [problem["row"] for problem in result["problems"]] == [3]
    assert b"Z-9" in web.api.get(f"{web.url}imports/{result['id']}/problems").getvalue()
    copy = project_in(web.workspace, "COPY")
    assert copy.run(web.export())["problems"] == []
    for project in (web, copy):
        assert relations(project) == (3, [("blocks", 2)])
        fields = [project.get(f"issues/{n}")["imported_fields"] for n in (1, 2, 3)]
        assert fields == [{"Browser": "Netscape"}, {"Parent": "Z-9"}, {}]


def test_a_parent_may_come_from_an_earlier_file_but_cannot_close_a_circle(web):
    web.run("Key,Title\nA-3,Epic\n")
    result = web.run("Key,Title,Parent\nA-4,Child,A-3\nA-5,One,A-6\nA-6,Other,A-5\n")
    assert [issue.parent_id for issue in web.issues()] == [None, 1, 4, None]
    assert "under itself" in result["problems"][0]["message"]
    assert web.get("issues/4")["imported_fields"] == {"Parent": "A-5"}


def test_imported_fields_are_shown_and_found_and_a_bare_day_is_in_no_time_zone(web):
    web.run(RELATED)
    assert [item["title"] for item in web.get("issues?q=netscape")["items"]] == ["Child"]
    page = web.workspace.browser().get(web.workspace.url("projects/WEB/issues/1/")).text
    assert "Netscape" in page
    assert '<time datetime="2024-03-15" data-day>2024-03-15</time>' in page


def test_the_longest_texts_fit_together_in_a_file_and_through_the_api(profile, web):
    body, comment, field = "😀" * 100_000, "𠮷" * 100_000, "🙂" * 99_000
    text = f"Title,Description,Comment,Browser\nLong,{body},{comment},{field}\nNext,,,\n"
    assert (web.run(text)["problems"], web.titles()) == ([], ["Long", "Next"])
    assert web.send("post", "issues/1/comments", body=body).json()["body"] == body
    issue = web.get("issues/1")
    assert (issue["body"], issue["imported_fields"]) == (body, {"Browser": field})
    assert [each.body for each in web.comments()] == [comment, body]


def test_a_row_that_cannot_be_stored_is_reported_and_stops_no_other(web, monkeypatch):
    add = writing._Step.add

    def refuse_one(step, run, planned):
        if planned.row == 3:
            raise TooLarge("Too large.")
        return add(step, run, planned)

    monkeypatch.setattr(writing._Step, "add", refuse_one)
    result = web.run("Title\nOne\nTwo\nThree\n")
    assert (result["state"], result["skipped"], web.titles()) == ("done", 1, ["One", "Three"])
    assert [(each["row"], each["skipped"]) for each in result["problems"]] == [(3, True)]


def test_a_thread_too_long_for_a_spreadsheets_row_imports_from_an_export(web, project_in):
    thread = [{"author": "", "created": "", "text": f"{i} {'x' * 90_000}"} for i in range(60)]
    cell = json.dumps(thread).replace('"', '""')
    header = web.export().decode("utf-8-sig")
    web.run(header + f'"OLD-1","Long",,,,,,,,,,"{cell}",,,,\n')
    assert web.run(web.export())["existing"] == 1
    assert [each.body for each in web.comments()] == [each["text"] for each in thread]


def test_the_list_offers_its_own_export_and_the_whole_projects(web):
    web.run("Title,Status\nOne,open\nTwo,done\n")
    browser, url = web.workspace.browser(), web.workspace.url("projects/WEB/export/")
    page = browser.get(web.workspace.url("projects/WEB/"), follow=True).text
    assert f'{url}?">this list' in page
    assert f'{url}?status=all">the whole project' in page
    assert "WEB-issues-open-" in browser.get(url)["Content-Disposition"]
