"""The background work that declarations need: long cascades, expiry and old idempotency keys."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from storage_backends.documents import idempotency, upkeep
from storage_backends.documents.transactions import deletion_begun
from tenants.background import STEP, Again, for_each_tenant, tenant_task


@tenant_task
def finish_deletions() -> None:
    if not upkeep.finish_deletions(STEP):
        raise Again


@receiver(deletion_begun)
def _send_with_the_deletion(**kwargs: Any) -> None:
    finish_deletions.delay()


@for_each_tenant(3600, where=lambda: Q() if upkeep.expiring() else Q(pk=None))
def delete_expired() -> None:
    if not upkeep.delete_expired(STEP):
        raise Again


@for_each_tenant(24 * 3600)
def sweep_leftovers() -> None:
    if not (idempotency.forget_old_keys(STEP) and upkeep.finish_deletions(STEP)):
        raise Again
