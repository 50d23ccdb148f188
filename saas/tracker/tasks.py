"""The tracker's background work."""

from saas.tracker import cleanup, emails
from saas.tracker.search.indexing import update_index
from tenants import Again, tenant_task


@tenant_task
def index_project(key: str) -> None:
    if update_index(key):
        raise Again


@tenant_task
def send_notices(key: str) -> None:
    emails.send_notices(key)


@tenant_task
def purge_project(key: str) -> None:
    if cleanup.purge_step(key):
        raise Again
