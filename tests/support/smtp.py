"""A real SMTP server on loopback, which Django sends to."""

from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tenants.testing.processes import free_ports


class MailServer:
    def __init__(self):
        [self.port] = free_ports(1)
        self.messages = []
        # The reply to each address that is not accepted, such as "550 No such user".
        self.refuse = {}
        # The same, for a refusal that comes only after the message.
        self.refuse_data = {}
        self._controller = None

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    @property
    def recipients(self):
        return [message["To"] for message in self.messages]

    def to(self, address):
        """Return the subject and text of each message that an address received."""
        mine = [message for message in self.messages if message["To"] == address]
        return [f"{each['Subject']}\n\n{each.get_body('plain').get_content()}" for each in mine]

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.refuse:
            return self.refuse[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if reply := self.refuse_data.get(envelope.rcpt_tos[0]):
            return reply
        content = envelope.content.replace(b"\r\n", b"\n")
        self.messages.append(message_from_bytes(content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def smtp(settings):
    server = MailServer()
    backend = "django.core.mail.backends.smtp.EmailBackend"
    # From Django 6.1, startproject sets MAILERS, and the older settings are then ignored.
    if hasattr(settings, "MAILERS"):
        options = {"host": "127.0.0.1", "port": server.port}
        settings.MAILERS = {"default": {"BACKEND": backend, "OPTIONS": options}}
    else:
        settings.EMAIL_BACKEND = backend
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    server.start()
    yield server
    server.stop()
