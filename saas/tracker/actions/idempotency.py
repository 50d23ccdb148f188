"""Idempotency keys: a request that is sent twice creates one thing."""

from hashlib import sha256

from saas.tracker.documents import IdempotencyRecord
from saas.tracker.inputs import Invalid
from tenants import Member


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]


class IdempotentRequest:
    """A member's request under an idempotency key. With an empty key, nothing is read or stored."""

    def __init__(self, project: str, by: Member, key: str, *request: object) -> None:
        self.project = project
        self.digest = key and digest(by.email, key)
        self.request = key and digest(*request)

    def earlier(self) -> IdempotencyRecord | None:
        """Return what an earlier try created. Raises Invalid if the key had another request."""
        if not self.digest:
            return None
        earlier = IdempotencyRecord.objects.find(project=self.project, digest=self.digest)
        if earlier and earlier.request != self.request:
            raise Invalid("This Idempotency-Key was used for a different request. Send a new one.")
        return earlier

    def remember(self, number: int, serial: int = 0) -> None:
        if self.digest:
            IdempotencyRecord(
                project=self.project,
                digest=self.digest,
                request=self.request,
                number=number,
                serial=serial,
            ).save()
