"""Send mail so that it fails for one recipient at a time."""

import logging
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import EmailMessage

logger = logging.getLogger(__name__)


def send_mail_to(address: str, subject: str, text: str) -> bool:
    """Mail one person. Return False if the server refuses this message for good.

    Raises OSError if a later try may work, so a task that makes one call retries that call alone.
    """
    return deliver(letter(address, subject, text))


def letter(address: str, subject: str, text: str) -> EmailMessage:
    # A header is one line, whatever a title or a name holds.
    return EmailMessage(" ".join(subject.split()), text, to=[address])


def deliver(message: EmailMessage) -> bool:
    """Do as `send_mail_to` does, for a message that is already made."""
    try:
        message.send()
    except (SMTPRecipientsRefused, SMTPDataError, ValueError) as error:
        if _is_temporary(error):
            raise
        # The error's text would put the address in the log.
        logger.warning("Mail to one recipient was refused: %s", type(error).__name__)
        return False
    return True


def _is_temporary(error: Exception) -> bool:
    """SMTP's 4xx replies ask for another try. A ValueError is an address that SMTP cannot carry."""
    if isinstance(error, SMTPRecipientsRefused):
        return any(code < 500 for code, _ in error.recipients.values())
    return isinstance(error, SMTPDataError) and error.smtp_code < 500
