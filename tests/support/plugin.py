"""What every run of the tests loads. None of it needs the sample project."""

from hypothesis import settings

pytest_plugins = [
    "tenants.testing.plugin",
    "tests.standins.cosmos.fixtures",
    "tests.support.azure",
    "tests.support.loopback",
    "tests.support.profiles",
    "tests.support.servers",
    "tests.support.smtp",
    "tests.support.workspaces",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

SLOW_FIXTURES = {"azure", "chromium", "demos", "postgres", "project"}


def pytest_collection_modifyitems(items):
    """Start with the files that run servers, so that no xdist worker ends on one alone."""
    slow = {item.path for item in items if SLOW_FIXTURES.intersection(item.fixturenames)}
    items.sort(key=lambda item: item.path not in slow)
