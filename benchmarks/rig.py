"""The servers under measurement: Freehold and its peer, on one PostgreSQL, each started once."""

import json
import multiprocessing
import os
import secrets
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from django.utils.module_loading import import_string

from saas.local import services
from tenants.testing.processes import HOST, free_ports, listening, running
from tests.support.demo import Site, clean_environment
from tests.support.servers import running_postgres, running_redis

CSRF = "c" * 32
# The budget and the quotas are checked as usual, but are too large to run out.
AMPLE = {"request_rate": 10**5, "request_burst": 10**6, "limits": {"issues": 10**7}}


class Rig(ExitStack):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.new_database = self.enter_context(running_postgres())

    def __exit__(self, kind, *error):
        if kind:
            for log in self.directory.glob("*.log"):
                print(f"\nThe end of {log.name}:\n{log.read_text()[-3000:]}", file=sys.stderr)
        return super().__exit__(kind, *error)

    def size(self, full):
        return max(200, int(full * self.scale))

    @cached_property
    def freehold(self):
        return self.new_freehold()

    @cached_property
    def peer(self):
        peer = Server(self, DJANGO_SETTINGS_MODULE="benchmarks.peer.settings")
        peer.call("peer.jobs.migrate")
        return peer.serve()

    def new_freehold(self, **variables):
        directory = Path(tempfile.mkdtemp(dir=self.directory))
        server = Server(
            self,
            DJANGO_SETTINGS_MODULE="saas.settings",
            REDIS_URL=self.enter_context(running_redis(directory)),
            FREEHOLD_DATA=str(directory),
            **{"FREEHOLD_TIER_OPTIONS": json.dumps({"free": AMPLE, "bronze": AMPLE})} | variables,
        )
        server.call("inside.catalog.migrate")
        server.start(services.worker())
        return server.serve()


class Server:
    """One Django project: its web processes, and another in which to call functions."""

    def __init__(self, rig, **variables):
        self.rig = rig
        [self.port] = free_ports(1)
        env = {
            **clean_environment(),
            "SECRET_KEY": secrets.token_hex(32),
            "DATABASE_URL": rig.new_database(),
            "FREEHOLD_SITE_URL": f"http://localhost:{self.port}",
            "FREEHOLD_PROFILE": "embedded",
            "FREEHOLD_DATA": str(rig.directory),
            "WEB_CONCURRENCY": "2",
            **services.ENVIRONMENT,
            **variables,
        }
        self.site = Site(env["FREEHOLD_SITE_URL"], env)
        spawn = multiprocessing.get_context("spawn")
        self._inside = rig.enter_context(ProcessPoolExecutor(1, spawn, _set_up, [env]))

    def serve(self):
        self.web = self.start(services.web(self.port), ready=lambda: listening(self.port))
        return self

    def start(self, command, **options):
        log = self.rig.directory / f"{self.port}.log"
        return self.rig.enter_context(running(command, log=log, env=self.site.env, **options))

    def call(self, name, *arguments):
        return self._inside.submit(_call, name, arguments).result()

    def caller(self, name, *arguments):
        return Caller(self.port, **self.call(name, *arguments))


class Caller:
    """A member of one workspace, on one kept-alive connection."""

    def __init__(self, port, slug, host, prefix, token, session):
        self.slug, self.prefix = slug, prefix
        self.connection = HTTPConnection(HOST, port)
        self._api = {"Host": host, "Authorization": f"Bearer {token}"}
        self._page = {"Host": host, "Cookie": f"sessionid={session}; csrftoken={CSRF}"}

    def get(self, path):
        return self._send("GET", path, None, {}, 200)

    def post(self, path, **fields):
        if path.startswith("api/"):
            return self._send(
                "POST", path, json.dumps(fields), {"Content-Type": "application/json"}, 201
            )
        form = urlencode({**fields, "csrfmiddlewaretoken": CSRF})
        return self._send(
            "POST", path, form, {"Content-Type": "application/x-www-form-urlencoded"}, 302
        )

    def patch(self, path, **fields):
        kind = {"Content-Type": "application/json"}
        return self._send("PATCH", path, json.dumps(fields), kind, 200)

    def headers(self, path):
        return self._api if path.startswith("api/") else self._page

    def _send(self, method, path, body, headers, status):
        who = self.headers(path)
        self.connection.request(method, self.prefix + path, body and body.encode(), who | headers)
        response = self.connection.getresponse()
        content = response.read()
        assert response.status == status, (path, response.status, content[:500])
        return content


def _set_up(env):
    import django

    os.environ.update(env)
    django.setup()


def _call(name, arguments):
    try:
        return import_string(f"benchmarks.{name}")(*arguments)
    except Exception as error:
        # Not every SDK's exception survives the way back to the parent.
        raise RuntimeError(f"{name} failed") from error
