import pytest

from tests.storage_backends.cards import Card


@pytest.fixture
def pair(profile, configure, acme, neighbour):
    """Two workspaces on shared storage. Each holds its own slug under the same key."""
    configure(WORKSPACE_URLCONF="tests.tenants.isolation.views")
    for workspace in (acme, neighbour):
        with workspace.enter():
            Card(deck="d", number=1, title=workspace.tenant.slug).save()
    return acme, neighbour
