"""Mail that reports what was done. A mail server that is down never undoes it."""

import logging
from collections.abc import Iterable
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage

from tenants.mail import deliver, letter
from tenants.models import Membership, Role, Tenant
from tenants.people import Member

logger = logging.getLogger(__name__)

_UNDELIVERED = [f"django.core.mail.backends.{name}.EmailBackend" for name in ("console", "dummy")]


def tell_owners(tenant: Tenant, subject: str, text: str) -> None:
    owners = tenant.memberships.filter(role=Role.OWNER).select_related("user")
    tell(owners, subject, text)


def tell(members: Iterable[Membership], subject: str, text: str) -> None:
    send_each(
        [letter(Member.of(row).contact, f"{row.tenant.name}: {subject}", text) for row in members]
    )


def send(email: str, subject: str, text: str) -> bool:
    return not send_each([letter(email, subject, text)])


def send_each(messages: list[EmailMessage]) -> list[EmailMessage]:
    """Try each message once, and return those that did not go."""
    unsent = []
    for position, message in enumerate(messages):
        try:
            if not deliver(message):
                unsent.append(message)
        except OSError as error:
            logger.error("Mail could not be sent: %s", type(error).__name__)
            if not isinstance(error, SMTPRecipientsRefused | SMTPDataError):
                # The server is at fault, and each of the rest would wait for the same timeout.
                return unsent + messages[position:]
            unsent.append(message)
    return unsent


def reaches_people() -> bool:
    """From Django 6.1 a project may set MAILERS, and then has no EMAIL_BACKEND."""
    mailer = getattr(settings, "MAILERS", {}).get("default")
    backend = mailer.get("BACKEND") if mailer else getattr(settings, "EMAIL_BACKEND", None)
    return backend not in _UNDELIVERED
