"""Email to a tenant's people. A mail server that is down never undoes what was done."""

import logging

from django.conf import settings
from django.core.mail import send_mass_mail

from tenants.models import Role, Tenant
from tenants.people import Member

logger = logging.getLogger(__name__)

_UNDELIVERED = [f"django.core.mail.backends.{name}.EmailBackend" for name in ("console", "dummy")]


def tell_owners(tenant: Tenant, subject: str, text: str) -> None:
    for owner in tenant.memberships.filter(role=Role.OWNER).select_related("user"):
        send(Member.of(owner).contact, f"{tenant.name}: {subject}", text)


def send(email: str, subject: str, text: str) -> bool:
    return send_all([(email, subject, text)])


def send_all(letters: list[tuple[str, str, str]]) -> bool:
    """Send (email, subject, text) on one connection, and say whether they are on their way."""
    try:
        send_mass_mail([(" ".join(about.split()), text, None, [to]) for to, about, text in letters])
    except OSError as error:
        logger.error("Mail could not be sent: %s", type(error).__name__)
        return False
    return _backend() not in _UNDELIVERED


def _backend() -> str | None:
    """From Django 6.1 a project may set MAILERS, and then has no EMAIL_BACKEND."""
    mailer = getattr(settings, "MAILERS", {}).get("default")
    return mailer.get("BACKEND") if mailer else getattr(settings, "EMAIL_BACKEND", None)
