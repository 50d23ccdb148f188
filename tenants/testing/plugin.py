"""Fixtures: `workspace` and `neighbour`, `make_workspace`, `worker` and `configure`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from celery import Task

from tenants.testing.settings import changed, isolated

# pytest loads this module before Django is set up, so models are imported only in fixtures.
if TYPE_CHECKING:
    from tenants.testing.worker import Worker
    from tenants.testing.workspace import Workspace


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--profiles",
        default="",
        help="run each test that makes a workspace once on each of these, such as embedded,tables",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    profiles = metafunc.config.getoption("profiles")
    if profiles and "workspace_profile" in metafunc.fixturenames:
        metafunc.parametrize("workspace_profile", profiles.split(","), indirect=True)


@pytest.fixture
def configure(settings: Any, tmp_path: Path) -> Callable[..., None]:
    """Change keys of the FREEHOLD setting for this test: configure(RETENTION=0)."""

    def change(**keys: object) -> None:
        settings.FREEHOLD = changed(settings.FREEHOLD, **keys)

    settings.FREEHOLD = isolated(settings.FREEHOLD, tmp_path)
    return change


@pytest.fixture
def workspace_profile(request: pytest.FixtureRequest, configure: Callable[..., None]) -> None:
    if hasattr(request, "param"):
        configure(PROFILE=request.param)


@pytest.fixture
def worker(monkeypatch: pytest.MonkeyPatch) -> "Worker":
    """Hold each Celery task that is sent until `worker.run()`."""
    from tenants.testing.worker import Worker

    worker = Worker()
    monkeypatch.setattr(Task, "apply_async", lambda *args, **kwargs: worker.hold(*args, **kwargs))
    return worker


@pytest.fixture
def make_workspace(
    db: None, workspace_profile: None, worker: "Worker"
) -> Callable[..., "Workspace"]:
    """Return a function of a slug and the options of create_tenant, such as `tier`."""
    from tenants.testing.workspace import Workspace

    return lambda slug, **options: Workspace.create(slug, worker, **options)


@pytest.fixture
def workspace(make_workspace: Callable[..., "Workspace"]) -> "Workspace":
    return make_workspace("acme")


@pytest.fixture
def neighbour(make_workspace: Callable[..., "Workspace"]) -> "Workspace":
    """Return a workspace on the same shared storage, whose address starts with the other's."""
    return make_workspace("acme-two")
