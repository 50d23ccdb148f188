"""No test runner reaches the stores or the broker that a project's settings name."""

import subprocess
from pathlib import Path

import pytest

# These accounts' keys cannot be read, so any use of one fails before it makes a connection.
PRODUCTION = """
ACCOUNT = {"table_url": "unused", "blob_url": "unused", "key_file": "missing"}
FREEHOLD |= {
    "PROFILE": "tables",
    "STORAGE_ACCOUNTS": {"real": ACCOUNT},
    "TIER_OPTIONS": {"free": {"limits": {"books": 7}, "operations": 5}},
    "REDIS_URL": f"redis+unix://{BASE_DIR}/missing.sock",
}
"""
TESTS = """
from pathlib import Path

from celery import shared_task
from django import test
from django.conf import settings
from django.contrib.auth.models import User

from tenants import RateLimit, create_tenant
from tenants.conf import Core
from tenants.stores.conf import Stores
from tenants.ratelimits import LimitSettings
from tenants.tiers import get_tier


@shared_task
def ping():
    pass


class Uses:
    def test_a_workspace(self):
        create_tenant("team", owner=(user := User.objects.create_user("you", "you@example.com")))
        self.client.force_login(user)
        assert "Emma" in self.client.post("/w/team/", {"title": "Emma"}, follow=True).text
        assert list(Core.get().data.glob("pools/*"))
        ping.delay()


class TestPlain(Uses, test.TestCase):
    pass


class TestTransactions(Uses, test.TransactionTestCase):
    pass


class TestLive(Uses, test.LiveServerTestCase):
    pass


@test.override_settings(FREEHOLD={**settings.FREEHOLD, "RETENTION": 0})
class TestCopiedSetting(Uses, test.TestCase):
    pass


class TestSimple(test.SimpleTestCase):
    def test_no_service_is_the_real_one(self):
        ping.delay()
        assert (LimitSettings.get().redis_url, Stores.get().storage_accounts) == ("", {})
        assert not RateLimit("tries", 1, 60).hit("me")
        assert get_tier("free").limits == {"books": 7}

    def test_a_test_can_choose_its_own(self):
        with self.settings(FREEHOLD={**settings.FREEHOLD, "DATA": "mine"}):
            assert Core.get().data == Path("mine")
        with self.settings(FREEHOLD={**settings.FREEHOLD, "TESTS_USE": ["PROFILE"]}):
            assert get_tier("free").engine == "tables"
"""


@pytest.mark.parametrize(
    "command",
    ["python manage.py test", "python manage.py test --parallel 2", "pytest --ds shelf.settings"],
)
def test_tests_leave_nothing_in_real_stores(project, tmp_path, command):
    project.append("shelf/settings.py", PRODUCTION)
    project.append("test_shelf.py", TESTS)
    (temporary := tmp_path / "temporary").mkdir()
    env = project.env | {"TMPDIR": str(temporary)}
    done = subprocess.run(command.split(), env=env, capture_output=True, text=True)
    said = done.stdout + done.stderr
    assert done.returncode == 0, said
    assert "Ran 6 tests" in said or "6 passed" in said
    assert not Path("data").exists()
    assert not list(temporary.glob("freehold-*"))


def test_a_site_that_keeps_its_mail_in_memory_is_not_taken_for_a_test(project):
    script = "from django.core import mail; mail.outbox = []; from tenants.conf import Core"
    printed = project.run(f"python manage.py shell --command '{script}; print(Core.get().data)'")
    assert printed.splitlines()[-1] == str(Path("data").resolve())
