"""PostgreSQL and Redis on free loopback ports."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tenants.testing.processes import HOST, free_ports, listening, running
from tests.support.programs import need
from tests.support.stores import new_id


@contextmanager
def running_postgres():
    """Yield a function that creates a database and returns its URL."""
    # Debian keeps the server's programs off PATH.
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    programs = Path(need(initdb, "PostgreSQL is missing: install its server package.")).parent
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    [port] = free_ports(1)
    root = f"postgres://freehold@{HOST}:{port}"

    def create_database():
        name = f"db{new_id()}"
        with psycopg.connect(f"{root}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{root}/{name}"

    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        data = f"{directory}/data"
        options = ["--username=freehold", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run([initdb, *options, data], user=user, check=True, capture_output=True)
        probe = [programs / "pg_isready", "-q", "-h", HOST, "-p", str(port)]
        with running(
            [programs / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", directory],
            log=Path(directory, "postgres.log"),
            ready=lambda: subprocess.run(probe).returncode == 0,
            stop_with=signal.SIGINT,
            user=user,
        ):
            yield create_database


@contextmanager
def running_redis(directory):
    """Yield the URL of an empty Redis that keeps nothing on disk."""
    program = need(shutil.which("redis-server"), "Redis is missing: install redis-server.")
    [port] = free_ports(1)
    with running(
        [program, "--bind", HOST, "--port", port, "--save", "", "--dir", directory],
        log=directory / "redis.log",
        ready=lambda: listening(port),
    ):
        yield f"redis://{HOST}:{port}/0"


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as create_database:
        yield create_database


@pytest.fixture
def redis_url(tmp_path):
    with running_redis(tmp_path) as url:
        yield url
