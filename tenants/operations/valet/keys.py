"""Issue, collect and revoke valet keys. Only the provisioning worker handles an account's key."""

import base64
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from storage_backends import Unavailable
from tenants.background import periodic
from tenants.context import upkeep
from tenants.errors import NotYet, Refused
from tenants.models import Membership, Move, Placement, Role, Route, Tenant
from tenants.operations.models import ValetKey
from tenants.provisioning import actions, admins, connect
from tenants.provisioning.building import is_managed
from tenants.ratelimits import RateLimit
from tenants.stores.conf import Azure
from tenants.workspaces.audit import record

MINUTES = (5, 15, 60)
# The stored access policies that Azure allows on a table.
POLICIES = 5
# On Azure each key costs a management call, and the subscription has few of those.
ISSUES = RateLimit("keys", 30, 3600)
KEPT = timedelta(days=7)


def issue_key(by: Membership, purpose: str, minutes: int) -> ValetKey:
    """Sign a key, or ask the provisioning worker to. Raises Refused, saying why."""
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
        if _is_delegated(key):
            sign_key(key)
        else:
            actions.request(sign_key, key)
    return key


def collect_key(key: ValetKey) -> str | None:
    """Return a key's signed URL, the first time that it is asked for after the signing."""
    if key.sealed and ValetKey.objects.filter(pk=key.pk, sealed=key.sealed).update(sealed=""):
        return seal().decrypt(key.sealed).decode()
    return None


def revoke_key(key: ValetKey, *, by: object = None) -> None:
    if not key.revocable:
        raise Refused("A key to a shared table cannot be revoked. It ends when it expires.")
    with transaction.atomic():
        if ValetKey.objects.filter(pk=key.pk, revoked=False).update(revoked=True, sealed=""):
            summary = f"Revoked a direct-access key: {key.purpose}"
            record(key.tenant, "token.valet_revoked", summary, by=by)
            actions.request(withdraw_key, key)


@periodic(10)
def revoke_unjustified_keys() -> None:
    """Revoke each key whose issuer, workspace or placement has changed, and forget old keys."""
    now = timezone.now()
    justified = Q(
        issued_by__role__gte=Role.ADMIN,
        tenant__state=Tenant.State.ACTIVE,
        tenant__suspended=False,
        tenant__delete_after=None,
        tenant__route__source=F("placement"),
    )
    live = ValetKey.objects.filter(expires__gt=now, revoked=False)
    for key in live.exclude(pk__in=live.filter(justified)).select_related("placement", "tenant"):
        if key.revocable:
            revoke_key(key)
    ValetKey.objects.filter(expires__lt=now - KEPT).delete()


@actions.action
def sign_key(key: ValetKey) -> None:
    if not key.expired:
        sealed = seal().encrypt(_apply_policies_and_sign(key).encode()).decode()
        unsigned = ValetKey.objects.filter(pk=key.pk, signed=False, revoked=False)
        unsigned.update(signed=True, sealed=sealed)


@actions.action
def withdraw_key(key: ValetKey) -> None:
    if not key.expired:
        _apply_policies_and_sign(key)


def live_keys(placement: Placement) -> QuerySet[ValetKey]:
    return ValetKey.objects.filter(placement=placement, revoked=False, expires__gt=timezone.now())


def seal() -> Fernet:
    """Return the cipher for signed URLs, without which a copy of the catalog opens no table."""
    secret = salted_hmac("tenants.valet.1", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(secret))


def _is_delegated(key: ValetKey) -> bool:
    # A key that can be revoked needs a stored policy, and so the account's key.
    return Azure.get().table_delegation and not key.revocable and is_managed(key.placement)


def _apply_policies_and_sign(key: ValetKey) -> str:
    """Give the key's table the policies of its live keys, and return the key's signed URL."""
    # Only a tier on Table Storage loads its SDK.
    from tenants.operations.valet import signing

    if _is_delegated(key):
        return signing.delegated_url(key)
    try:
        with upkeep(key.tenant_id):
            stored: Any = connect(key.placement)
            credential, written = admins.signing_key(key.placement.account), None
            # Read again after writing: a slower worker may have just put a revoked policy back.
            while key.revocable and (live := list(live_keys(key.placement))) != written:
                signing.set_policies(stored.table, credential, written := live)
    except (Refused, Unavailable) as error:
        # A revocation must not be given up while its key still works.
        raise NotYet(str(error), after=10) from error
    return signing.signed_url(key, stored.table, stored.key_prefix, credential)
