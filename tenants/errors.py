"""Refusals whose message is written for the person who asked."""


class Refused(Exception):
    """The request is understood and cannot be granted. Pages, the API and commands show why."""

    status = 409


class QuotaExceeded(Refused):
    status = 403


class NoRoom(Refused):
    """Every pool or account is full, and no other can be had. The message says what to raise."""

    status = 503


class NotYet(Exception):
    """Azure is busy. The job runs again from its start, once any `operation` has ended."""

    def __init__(self, problem: str = "", *, operation: str = "", after: float = 0) -> None:
        super().__init__(problem)
        self.operation = operation
        self.after = after
