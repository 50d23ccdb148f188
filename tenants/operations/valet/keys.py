"""Ask for, collect and revoke valet keys. This runs in the web process, which cannot sign."""

import base64
from datetime import timedelta

from celery import signature
from cryptography.fernet import Fernet
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from tenants.errors import Refused
from tenants.models import Membership, Move, Placement, Route
from tenants.operations.models.valet import ValetKey
from tenants.ratelimits import RateLimit
from tenants.workspaces.audit import record

MINUTES = (5, 15, 60)
# The stored access policies that Azure allows on a table.
POLICIES = 5
# On Azure each key costs a management call, and the subscription has few of those.
ISSUES = RateLimit("keys", 30, 3600)


def issue_key(by: Membership, purpose: str, minutes: int) -> ValetKey:
    """Ask the provisioning worker for a key. Raises Refused, saying why."""
    tenant = by.tenant
    if minutes not in MINUTES:
        raise Refused(f"A key lasts {', '.join(map(str, MINUTES))} minutes.")
    ISSUES.spend(tenant.pk.hex)
    with transaction.atomic():
        placement = Route.objects.select_for_update().get(tenant=tenant).source
        if placement.engine != "tables":
            raise Refused("Direct access is only for workspaces that are kept in Table Storage.")
        if Move.objects.filter(tenant=tenant, ended=None).exists():
            raise Refused(
                "This workspace is moving, and a key would not follow it. Try after that."
            )
        if not placement.model.shared and live_keys(placement).count() >= POLICIES:
            raise Refused(f"A workspace can have {POLICIES} keys at a time. Revoke one first.")
        key = ValetKey.objects.create(
            tenant=tenant,
            placement=placement,
            issued_by=by,
            purpose=purpose,
            expires=(timezone.now() + timedelta(minutes=minutes)).replace(microsecond=0),
        )
        summary = f"Issued a direct-access key for {minutes} minutes: {purpose}"
        record(tenant, "token.valet_issued", summary, by=by.user)
    call_signer(placement.pk)
    return key


def collect_key(key: ValetKey) -> str | None:
    """Return a key's signed URL, the first time that it is asked for after the signing."""
    if key.sealed and ValetKey.objects.filter(pk=key.pk, sealed=key.sealed).update(sealed=""):
        return seal().decrypt(key.sealed).decode()
    return None


def revoke_key(key: ValetKey, *, by: object = None) -> None:
    if not key.revocable:
        raise Refused("A key to a shared table cannot be revoked. It ends when it expires.")
    if ValetKey.objects.filter(pk=key.pk, revoked=False).update(
        revoked=True, pending=True, sealed=""
    ):
        summary = f"Revoked a direct-access key: {key.purpose}"
        record(key.tenant, "token.valet_revoked", summary, by=by)
        call_signer(key.placement_id)


def live_keys(placement: Placement) -> QuerySet[ValetKey]:
    return ValetKey.objects.filter(placement=placement, revoked=False, expires__gt=timezone.now())


def call_signer(placement_id: str) -> None:
    """If this message is lost, a sweep of the pending keys sends another."""
    task = signature("tenants.operations.valet.tasks.settle_keys", (placement_id,))
    transaction.on_commit(task.apply_async, robust=True)


def seal() -> Fernet:
    """Keeps a copy of the catalog from being enough to read a tenant's rows."""
    secret = salted_hmac("tenants.valet.1", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(secret))
