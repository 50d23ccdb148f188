"""An app like the polls of Django's tutorial passes its tests on the ORM and then on documents."""

import shutil
import subprocess
from pathlib import Path

import pytest

POLLS = Path(__file__).with_name("polls")
IMPORTS = {
    "from django.contrib import admin": "from tenants.workspaces import admin",
    "from django.test import TestCase": "from tenants.testing import TestCase",
    "from django.views import generic": "from storage_backends.contrib import views as generic",
}


@pytest.fixture
def polls(project):
    shutil.copytree(POLLS, "polls", ignore=shutil.ignore_patterns("__pycache__"))
    project.append("shelf/settings.py", 'INSTALLED_APPS += ["polls"]\n')
    return project


def test_the_polls_pass_on_the_orm(polls):
    polls.append("shelf/urls.py", 'urlpatterns += [path("polls/", include("polls.urls"))]\n')
    polls.run("python manage.py makemigrations polls")
    assert_tests_pass(polls)


def test_the_polls_pass_on_documents_with_only_their_models_and_imports_changed(polls):
    for file in Path("polls").glob("*.py"):
        lines = file.read_text().splitlines()
        file.write_text("\n".join(IMPORTS.get(line, line) for line in lines))
    shutil.copy(POLLS / "ported_models.py", "polls/models.py")
    polls.append(
        "shelf/books.py",
        "from tenants.workspaces import admin\n"
        'urlpatterns += [path("polls/", include("polls.urls")), path("admin/", admin.site.urls)]\n',
    )
    assert_tests_pass(polls)


def assert_tests_pass(project):
    command = ["python", "manage.py", "test", "polls"]
    done = subprocess.run(command, env=project.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "Ran 8 tests" in done.stderr
