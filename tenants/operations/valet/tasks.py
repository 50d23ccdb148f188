"""Bring tokens and stored access policies into line with the catalog's valet keys."""

from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db.models import F, Q
from django.utils import timezone

from storage_backends import Unavailable
from tenants.background import periodic
from tenants.context import upkeep
from tenants.models import Placement, Role, Tenant
from tenants.operations.models.valet import ValetKey
from tenants.operations.valet.keys import call_signer, live_keys, revoke_key, seal
from tenants.provisioning import ManagementTask, connect

KEPT = timedelta(days=7)


@shared_task(base=ManagementTask)
def settle_keys(placement_id: str) -> None:
    waiting = ValetKey.objects.filter(placement=placement_id, pending=True)
    keys = list(waiting.select_related("placement"))
    if not keys:
        return
    try:
        with upkeep(keys[0].tenant_id):
            _settle(keys[0].placement, keys)
    except Unavailable as error:
        waiting.update(problem=str(error))


def _settle(placement: Placement, keys: list[ValetKey]) -> None:
    from tenants.operations.valet import signing
    from tenants.provisioning.admins import signing_key

    stored: Any = connect(placement)
    table, credential = stored.table, signing_key(placement.account)
    if not placement.model.shared:
        written = None
        # Read again after writing: a slower worker may have just put a revoked policy back.
        while (live := list(live_keys(placement))) != written:
            signing.set_policies(table, credential, written := live)
    for key in keys:
        url = signing.signed_url(key, table, stored.key_prefix, credential)
        sealed = "" if key.revoked else seal().encrypt(url.encode()).decode()
        unchanged = ValetKey.objects.filter(pk=key.pk, pending=True, revoked=key.revoked)
        unchanged.update(pending=False, sealed=sealed, problem="")


@periodic(10)
def sweep_keys() -> None:
    """Revoke the keys that have lost their reason, resend lost work, and forget old keys."""
    now = timezone.now()
    justified = Q(
        issued_by__role__gte=Role.ADMIN,
        tenant__state=Tenant.State.ACTIVE,
        tenant__suspended=False,
        tenant__delete_after=None,
        tenant__route__source=F("placement"),
    )
    current = ValetKey.objects.filter(expires__gt=now)
    lapsed = current.filter(revoked=False).exclude(pk__in=current.filter(justified))
    for key in lapsed.select_related("placement", "tenant"):
        if key.revocable:
            revoke_key(key)
    for placement_id in set(current.filter(pending=True).values_list("placement", flat=True)):
        call_signer(placement_id)
    ValetKey.objects.filter(expires__lt=now - KEPT).delete()
