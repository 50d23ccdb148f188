"""Freehold as it is deployed, each part a process, with a proxy in front of every store."""

import json
import os
import re
import signal
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import psycopg
import redis
from celery import Celery
from kombu import Connection

from saas.local import services
from saas.local.demo import is_ready
from tenants.testing.processes import free_ports, running
from tests.end_to_end.faults.proxy import Proxy
from tests.support.demo import Site, clean_environment
from tests.support.stores import new_id

PERIODIC = [
    "tenants.background.tasks.resend_lost_jobs",
    "tenants.moves.cleanup.purge_retired_placements",
]


class Cluster(ExitStack):
    """`hurried` runs no scheduler: it sends the periodic tasks itself, and ends leases early."""

    def __init__(self, directory, database_url, redis_url, *, hurried):
        super().__init__()
        self.directory, self.hurried = directory, hurried
        self.database_url, self.redis_url = database_url, redis_url
        self.proxies = {}

    def start(self, profile, **accounts):
        [port] = free_ports(1)
        listed = {f"FREEHOLD_{key}": self._proxied(value) for key, value in accounts.items()}
        self.env = clean_environment() | listed
        self.env |= {
            "SECRET_KEY": new_id() * 5,
            "DATABASE_URL": self.database_url,
            "REDIS_URL": self.redis_url,
            "WEB_CONCURRENCY": "1" if self.hurried else "2",
            "FREEHOLD_DATA": str(self.directory / "data"),
            "FREEHOLD_PROFILE": profile,
            "FREEHOLD_SITE_URL": f"http://localhost:{port}",
            "FREEHOLD_COSMOS_BACKGROUND_SHARE": "1000",
        }
        self.site = Site(f"http://localhost:{port}", self.env)
        self.site.manage("migrate", "--skip-checks")
        self.catalog = self.enter_context(psycopg.connect(self.database_url, autocommit=True))
        # Under test, a Celery app's own connection leads to a broker in memory.
        self.broker = self.enter_context(Connection(self.redis_url))
        self.celery = self.enter_context(Celery(set_as_current=False))
        self.enter_context(self._run("web", services.web(port), ready=lambda: is_ready(port)))
        if not self.hurried:
            self.enter_context(self._run("scheduler", services.scheduler()))

    def misbehave(self, *, latency, faults):
        for proxy in self.proxies.values():
            proxy.latency, proxy.faults = latency, faults

    @contextmanager
    def worker(self, *, killed_at=None):
        """Run a worker. It gets SIGKILL once a store applies a request that matches `killed_at`."""
        if self.hurried:
            self.sql("UPDATE tenants_job SET overdue = now(), attempts = 0")
        with self._run("worker", services.worker(), stop_with=signal.SIGKILL) as process:

            def kill(request):
                if re.search(killed_at, request, re.DOTALL) and process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

            for proxy in self.proxies.values():
                proxy.on_applied = killed_at and kill
            yield process

    def flush_broker(self):
        with redis.from_url(self.redis_url) as client:
            client.flushall()

    def sql(self, statement):
        """Return the first row, if there is any."""
        cursor = self.catalog.execute(statement)
        return cursor.fetchone() if cursor.description else None

    def wait_for(self, condition, *, scheduling=True):
        deadline = time.monotonic() + 150
        while not condition():
            assert time.monotonic() < deadline, (self.directory / "worker.log").read_text()[-3000:]
            if self.hurried and scheduling:
                for name in PERIODIC:
                    self.celery.send_task(name, expires=0.5, connection=self.broker)
            time.sleep(0.25)

    def _proxied(self, accounts):
        def through_proxy(match):
            port = urlsplit(match[0]).port
            if port not in self.proxies:
                self.proxies[port] = self.enter_context(Proxy(port, seed=len(self.proxies)))
            return f"http://127.0.0.1:{self.proxies[port].port}"

        return re.sub(r"http://(127\.0\.0\.1|localhost):\d+", through_proxy, json.dumps(accounts))

    def _run(self, name, command, **options):
        return running(command, log=self.directory / f"{name}.log", env=self.env, **options)
