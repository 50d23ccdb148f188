"""What the tracker's data shows of features that `tenants` provides."""

import subprocess
import sys

from django.core.files.uploadedfile import SimpleUploadedFile

from tenants import Role
from tests.support.manual import blocks
from tests.tenants.operations.test_valet import issue  # noqa: F401 (a fixture)


def test_an_import_id_means_nothing_in_another_workspace(profile, acme, neighbour):
    for each in (acme, neighbour):
        project = {"key": "WEB", "name": "Web"}
        each.api().post(each.url("api/v1/projects"), project, content_type="application/json")
    file = SimpleUploadedFile("issues.csv", b"Title,Status\nOne,Done\n")
    started = acme.api().post(acme.url("api/v1/projects/WEB/imports"), {"file": file})
    path = f"api/v1/projects/WEB/imports/{started.json()['id']}"
    assert acme.api().get(acme.url(path)).status_code == 200
    assert neighbour.api().get(neighbour.url(path)).status_code == 404


def test_removal_ends_access_and_keeps_authorship(acme):
    member, owner, json = acme.api(Role.MEMBER), acme.api(), {"content_type": "application/json"}
    owner.post(acme.url("api/v1/projects"), {"key": "WEB", "name": "Web"}, **json)
    member.post(acme.url("api/v1/projects/WEB/issues"), {"title": "Mine"}, **json)
    remove = acme.url(f"settings/members/{acme.membership(Role.MEMBER).pk}/remove/")
    assert "no longer has access" in acme.browser().post(remove, follow=True).text
    mine = acme.url("api/v1/projects/WEB/issues/1")
    assert member.get(mine).status_code == 401
    assert "member@acme.example" in owner.get(mine).text


def test_example_in_the_docs_reads_the_workspaces_issues(tables, acme, neighbour, issue):  # noqa: F811
    for workspace in (acme, neighbour):
        api, json = workspace.api(), "application/json"
        api.post(workspace.url("api/v1/projects"), {"key": "WEB", "name": "Web"}, json)
        title = {"title": f"Only in {workspace.tenant}"}
        api.post(workspace.url("api/v1/projects/WEB/issues"), title, json)
    example = blocks("valet-keys.md", "python")[0]
    done = subprocess.run(
        [sys.executable, "-c", example], input=issue(acme), capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("WEB-1 Only in acme\n", "")
