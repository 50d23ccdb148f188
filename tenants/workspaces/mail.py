"""Mail that reports what was done. A mail server that is down never undoes it."""

import logging
from collections.abc import Iterable
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone

from tenants.background import upkeep_task
from tenants.mail import deliver, letter
from tenants.models import Membership, Role, Tenant
from tenants.people import Member

logger = logging.getLogger(__name__)

_UNDELIVERED = [f"django.core.mail.backends.{name}.EmailBackend" for name in ("console", "dummy")]


def tell_owners(tenant: Tenant, subject: str, text: str) -> None:
    owners = tenant.memberships.filter(role=Role.OWNER).select_related("user")
    tell(owners, subject, text)


def tell_other_members(tenant: Tenant, subject: str, text: str) -> None:
    """Mail all but the owners. There may be thousands, so a job mails each."""
    others = tenant.memberships.exclude(role=Role.OWNER).select_related("user")
    if tenant.delete_after and tenant.delete_after <= timezone.now():
        # The jobs would be deleted with the tenant.
        tell(others, subject, text)
    else:
        for member in others:
            mail_member.enqueue(tenant, member.pk, subject, text)


@upkeep_task
def mail_member(tenant: Tenant, pk: int, subject: str, text: str) -> None:
    if member := tenant.memberships.filter(pk=pk).first():
        deliver(_letter_to(member, subject, text))


def tell(members: Iterable[Membership], subject: str, text: str) -> None:
    send_each([_letter_to(member, subject, text) for member in members])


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


def _letter_to(member: Membership, subject: str, text: str) -> EmailMessage:
    return letter(Member.of(member).contact, f"{member.tenant.name}: {subject}", text)
