"""Every error that storage raises. A vendor's exception is chained underneath."""

from django.core import exceptions
from django.db import IntegrityError, models


class StorageError(Exception):
    pass


# Mistakes in the calling code.


class NoTenant(StorageError):
    def __init__(self) -> None:
        super().__init__(
            "No tenant is active. Run this inside a workspace request or task, or enter one with "
            "`with tenants.enter(tenant):`. New threads do not inherit the tenant."
        )


class WrongTenant(StorageError):
    """A query or document of one tenant was used under another."""


class InvalidQuery(StorageError):
    """A query names something that the document lacks, or leaves out something it needs."""


class MissingIndex(InvalidQuery):
    """No index serves the query. The message names the one to add."""


class InvalidCommit(StorageError):
    """The changes cannot form one transaction."""


class Unstorable(StorageError):
    """A document would not read back as it is. The message names the field and the remedy."""


class DetailNotLoaded(StorageError):
    """A detail field was read on a document that came from a listing."""


# Outcomes that an application handles.


class DoesNotExist(StorageError):
    """No such document or file. Each document class has a subclass of its own."""


class MultipleObjectsReturned(StorageError, exceptions.MultipleObjectsReturned):
    """More than one document matches a get(). Each document class has a subclass of its own."""


class Conflict(StorageError):
    """A document changed or went after it was loaded. Nothing was written."""

    # The key of the record that was in the way, if one was.
    key = ""


class AlreadyExists(Conflict, IntegrityError):
    """A new document's key is taken. Nothing was written."""


class ConstraintError(StorageError, IntegrityError):
    """The values of `fields` break a declaration. Nothing was written."""

    def __init__(self, message: str, fields: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.fields = fields


class Duplicate(ConstraintError, AlreadyExists):
    """Another document has these values of a unique constraint."""


class MissingReference(ConstraintError):
    """A reference names a document that does not exist."""


class ProtectedError(StorageError, models.ProtectedError):
    """A PROTECT reference keeps a document from being deleted. Nothing was written."""

    def __str__(self) -> str:
        # Django's would quote the documents.
        return str(self.args[0])


class KeyReused(StorageError):
    """An idempotency key came again with a different request."""


class InvalidCursor(StorageError):
    """A cursor was altered, or belongs to another query or tenant."""


class TooLarge(StorageError):
    """A key, document or commit is past a limit. Nothing was written."""


class InvalidArchive(StorageError):
    """A file is not a whole, unaltered export that this release can restore."""


class Unavailable(StorageError):
    """The store could not serve the call in time. Answer 503."""


class Unreadable(Unavailable):
    """A record is of a newer Meta.version, or does not fit its class. Nothing was written."""


class OutcomeUnknown(Unavailable):
    """A commit was applied once or not at all, and the store cannot say which."""


# What engines raise to the layers above them.


class Throttled(Unavailable):
    """The store did nothing and asks for the call to be repeated."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PlacementGone(Unavailable):
    """The file, table or container is not there, so the route that named it is probably old."""


class ReplyLost(Unavailable):
    """A commit was sent and no verdict came back."""


class ConditionFailed(StorageError):
    """The write at `position` found something other than it expected. Nothing was written."""

    def __init__(self, position: int) -> None:
        super().__init__(f"The condition of write {position} did not hold.")
        self.position = position
