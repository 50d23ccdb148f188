"""Follow docs/tutorial.md as written."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import requests

from tenants.testing.processes import free_ports, listening, running
from tests.end_to_end.reader import MOVE, PASSWORD, SERVE, SET_UP, TUTORIAL_FILES
from tests.support.shelf import ADDITIONS


def test_the_packages_are_tested_in_the_tutorials_project():
    assert dict(TUTORIAL_FILES) == ADDITIONS, "Update tests/support/shelf/tutorial.toml."


def test_the_readers_own_code_is_under_sixty_lines():
    assert len([line for _, code in TUTORIAL_FILES for line in code.splitlines() if line]) < 60


def test_the_tutorial_ends_in_a_live_move(project, tmp_path):
    project.run(*SET_UP)
    [port] = free_ports(1)
    site, browser, env = f"http://localhost:{port}", requests.Session(), project.env

    def submit(path, **form):
        page = browser.get(site + path)
        action = re.search(r'<form[^>]* action="([^"]+)"', page.text)
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        page = browser.post(site + action[1] if action else page.url, form)
        assert page.status_code == 200
        return re.findall(r"<li>(\w+)</li>", page.text)

    with ExitStack() as stack:
        web, worker = map(shlex.split, SERVE)
        stack.enter_context(running(worker, log=tmp_path / "worker.log", env=env))
        stack.enter_context(
            running([*web, port], log=tmp_path / "web.log", env=env, ready=lambda: listening(port))
        )
        submit("/w/team/", username="you", password=PASSWORD)
        assert submit("/w/team/", title="Before") == ["Before"]
        assert "Moved" in project.run(*MOVE)
        assert submit("/w/team/", title="After") == ["After", "Before"]
        settings = browser.get(f"{site}/w/team/settings/").text
        links = set(re.findall(r'href="(/w/team/settings/[^"]*)"', settings))
        assert len(links) > 4
        assert dict.fromkeys(links, 200) == {
            link: browser.get(site + link).status_code for link in links
        }
        submit("/sign-out/")
        assert "/accounts/login/" in browser.get(f"{site}/w/team/").url
    assert list(Path().glob("data/tenants/*/*.sqlite3"))
