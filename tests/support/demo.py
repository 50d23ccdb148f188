"""The real thing: `manage.py demo` with its web server, Celery worker and scheduler."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from saas.local import services
from tenants.testing.azurite import find_azurite
from tenants.testing.processes import free_ports, running
from tests.support.programs import need
from tests.support.stores import new_id

PASSWORD = "freehold-demo"

# Set by scripts/soak, which also runs the cases that would make the suite too long.
SOAK = os.environ.get("FREEHOLD_TEST_SOAK") == "true"


def clean_environment():
    """This process's environment, without what the test settings put there."""
    ours = ("FREEHOLD_", "DJANGO_", "SECRET_KEY", "DATABASE_URL", "REDIS_URL")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


@dataclass
class Site:
    """A running Freehold, used from outside."""

    url: str
    env: dict
    command: tuple = tuple(services.MANAGE)

    def manage(self, *arguments, check=True):
        done = subprocess.run(
            [*self.command, *map(str, arguments)], env=self.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def show(self, slug):
        return json.loads(self.manage("tenant", "show", slug, "--json"))

    def workspace(self, *options, owner="owner@example.com"):
        """Create a workspace and return its slug. The demo's owner can sign in to it."""
        slug = f"w{new_id()}"
        self.manage("tenant", "create", slug, "--owner", owner, *options)
        return slug

    def api(self, slug, user="owner@example.com"):
        token = self.manage("tenant", "token", slug, "--user", user).strip()
        return Api(f"{self.url}/w/{slug}/api/v1/", token)

    def mail(self):
        folder = Path(self.env["FREEHOLD_DATA"], "mail")
        return [path.read_text() for path in sorted(folder.glob("*"))]


class Api(requests.Session):
    def __init__(self, root, token):
        super().__init__()
        self.root, self.token, self.trust_env = root, token, False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, self.root + url, **{"timeout": 60, **options})

    def another(self):
        """Return a client with its own connection, for another thread."""
        return Api(self.root, self.token)


@contextmanager
def running_demo(directory, profile="embedded", command=services.MANAGE, **variables):
    if profile != "embedded":
        need(find_azurite(), "Azurite is missing: install Node.js and run scripts/test.")
    [port] = free_ports(1)
    data, log = directory / "data", directory / f"demo-{port}.log"
    arguments = ["demo", "--port", port, "--data", data, "--profile", profile]
    env = {**clean_environment(), **variables}
    with running(
        [*command, *arguments], log=log, env=env, ready=lambda: "Ctrl-C" in log.read_text()
    ):
        yield Site(f"http://localhost:{port}", {**env, "FREEHOLD_DATA": str(data)}, command)


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    """Return the demo on a profile, starting it on first use. Tests add their own workspaces."""
    started = {}
    with ExitStack() as stack:

        def on(profile):
            if profile not in started:
                directory = tmp_path_factory.mktemp(f"demo-{profile}")
                started[profile] = stack.enter_context(running_demo(directory, profile))
            return started[profile]

        yield on


@pytest.fixture
def demo(demos):
    return demos("embedded")
