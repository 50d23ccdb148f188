import pytest
from hypothesis import settings

pytest_plugins = [
    "tenants.testing.plugin",
    "tests.standins.cosmos.fixtures",
    "tests.support.azure",
    "tests.support.loopback",
    "tests.support.profiles",
    "tests.support.servers",
    "tests.support.workspaces",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _the_projects_own_celery_app():
    """The servers' fixtures import the sample project, whose app would take its place."""
    from shelf import app

    app.set_default()
    app.set_current()
