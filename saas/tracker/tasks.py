"""The tracker's background work."""

from saas.tracker import cleanup, emails
from tenants import Again, tenant_task


@tenant_task
def index_project(key: str) -> None:
    """Release 0.1.0 may have left this in the queue."""
    cleanup.drop_old_search(key)


@tenant_task
def send_notices(key: str) -> None:
    emails.send_notices(key)


@tenant_task
def purge_project(key: str) -> None:
    if cleanup.purge_step(key):
        raise Again
