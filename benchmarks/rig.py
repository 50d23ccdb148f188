"""The servers under measurement: Freehold and its peer, on one PostgreSQL, each started once."""

import json
import multiprocessing
import os
import secrets
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, cached_property
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from django.utils.module_loading import import_string

from benchmarks import data
from saas.local import services
from tenants.testing.processes import HOST, free_ports, listening, running
from tests.support.demo import Site, clean_environment
from tests.support.servers import running_postgres, running_redis

CSRF = "c" * 32


class Rig(ExitStack):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.new_database = self.enter_context(running_postgres())
        # The seconds that the import of each size took.
        self.imports = {}
        self._filled = cache(self._fill)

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
            FREEHOLD_PROFILE="embedded",
            FREEHOLD_DATA=str(directory),
            **variables,
        )
        server.call("inside.catalog.migrate")
        server.start(services.worker())
        return server.serve()

    def filled(self, count):
        """Return a caller in a workspace whose project WEB has imported this many issues."""
        caller = self._filled(count)
        # The server may have hung up since an earlier section. The next request connects again.
        caller.connection.close()
        return caller

    def _fill(self, count):
        caller = self.freehold.caller("inside.catalog.add_tenant", f"issues-{count}")
        file = data.write_csv(self.directory / f"{count}.csv", count)
        api = self.freehold.site.api(caller.slug)
        started = time.perf_counter()
        with file.open("rb") as content:
            job = api.post("projects/WEB/imports", files={"file": content}, timeout=600).json()
        while job["state"] not in ("done", "failed"):
            time.sleep(0.1)
            job = api.get(f"projects/WEB/imports/{job['id']}").json()
        assert job["imported"] == count, job
        self.imports[count] = time.perf_counter() - started
        self.freehold.call("inside.catalog.await_jobs")
        return caller


class Server:
    """One Django project: a web process, and another in which to call functions."""

    def __init__(self, rig, **variables):
        self.rig = rig
        [self.port] = free_ports(1)
        env = {
            **clean_environment(),
            "SECRET_KEY": secrets.token_hex(32),
            "DATABASE_URL": rig.new_database(),
            "FREEHOLD_SITE_URL": f"http://localhost:{self.port}",
            "WEB_CONCURRENCY": "1",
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
