"""Keep each tenant's search indexes up to date, as upkeep."""

from contextlib import suppress
from typing import Any

from django.db import DatabaseError
from django.dispatch import receiver

from storage_backends import NoTenant
from storage_backends.contrib.search.declaration import search_indexes
from storage_backends.contrib.search.index import indexing_wanted
from storage_backends.contrib.search.indexing import update_index
from tenants.background import Again, for_each_tenant, upkeep_task
from tenants.context import current_tenant, enter
from tenants.models import Tenant
from tenants.signals import tenant_changed


@upkeep_task
def index_text(tenant: Tenant, name: str, slot: int, verify: bool = False) -> None:
    index = search_indexes().get(name)
    if index and tenant.state == Tenant.State.ACTIVE and not tenant.delete_after:
        with enter(tenant):
            if update_index(index, slot, verify=verify):
                raise Again


@for_each_tenant(24 * 3600)
def tidy_search() -> None:
    """Index what nobody has asked for, and drop the words of deleted documents."""
    for name, index in search_indexes().items():
        for slot in index.slots:
            if update_index(index, slot, purge=True):
                index_text.enqueue(current_tenant(), name, slot)


@receiver(indexing_wanted)
def queue_indexing(name: str, slot: int, verify: bool, **kwargs: Any) -> None:
    # The save has landed, or the search has its answer, and a later one will ask again.
    with suppress(DatabaseError, NoTenant):
        index_text.enqueue(current_tenant(), name, slot, verify)


@receiver(tenant_changed)
def index_restored(tenant: Tenant, action: str, **kwargs: Any) -> None:
    """An export holds no segments."""
    if action == "workspace.restored":
        for name, index in search_indexes().items():
            for slot in index.slots:
                index_text.enqueue(tenant, name, slot)
