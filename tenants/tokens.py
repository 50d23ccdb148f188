"""API tokens. Only a digest is stored, so a secret is shown once."""

import secrets
from datetime import timedelta
from hashlib import sha256

from django.db import transaction
from django.utils import timezone

from tenants.accounts import email_of
from tenants.errors import Refused
from tenants.events import announce
from tenants.models import ApiToken, Membership
from tenants.models.removal import remove

MOST_A_MEMBER = 200


@transaction.atomic
def create_token(
    membership: Membership, name: str, *, read_only: bool = False, days: int | None = None
) -> str:
    """Return the secret of a new token, which can do no more than its member."""
    if not membership.tenant.unlimited and membership.tokens.count() >= MOST_A_MEMBER:
        raise Refused(f"A member may have {MOST_A_MEMBER} tokens. Revoke one first.")
    secret = f"fh_{secrets.token_urlsafe(32)}"
    membership.tokens.create(
        name=name,
        digest=digest_of(secret),
        read_only=read_only,
        expires=timezone.now() + timedelta(days) if days else None,
    )
    summary = f"Created the {'read-only' if read_only else 'read-write'} token “{name}”"
    announce(membership.tenant, "token.created", summary, by=membership.user)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, *, by: Membership) -> None:
    remove(token, "This token")
    summary = f"Revoked the token “{token.name}” of {email_of(token.membership.user)}"
    announce(by.tenant, "token.revoked", summary, by=by.user)


def digest_of(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
