"""Tenant-scoped documents on SQLite, Azure Table Storage and Cosmos DB.

An application needs only the names here. docs/repositories.md is the reference.
"""

from storage_backends.concurrency import give_way
from storage_backends.contrib.search.declaration import FindsParent
from storage_backends.documents.declarations import AutoNumber, Total
from storage_backends.documents.document import Document
from storage_backends.documents.fields import Detail, FileName, Sparse, StoredAs
from storage_backends.documents.idempotency import idempotent
from storage_backends.documents.query import Manager, Query
from storage_backends.documents.reading import Page, Values
from storage_backends.documents.references import Ref, Related
from storage_backends.documents.schema import Index
from storage_backends.documents.shortcuts import get_list_or_404, get_object_or_404
from storage_backends.documents.transactions import (
    atomic,
    bulk_delete,
    bulk_save,
    close_numbers,
    commit_share,
    numbers_are_open,
    on_commit,
    require,
    restart_numbers,
    transact,
)
from storage_backends.errors import (
    AlreadyExists,
    Conflict,
    ConstraintError,
    DetailNotLoaded,
    DoesNotExist,
    Duplicate,
    InvalidCommit,
    InvalidCursor,
    InvalidQuery,
    KeyReused,
    MissingIndex,
    MissingReference,
    MultipleObjectsReturned,
    NoTenant,
    OutcomeUnknown,
    ProtectedError,
    StorageError,
    TooLarge,
    Unavailable,
    Unreadable,
    Unstorable,
    WrongTenant,
)
from storage_backends.store import gather
from storage_backends.uploads import open_file, save_file

__all__ = [
    "AlreadyExists",
    "AutoNumber",
    "Conflict",
    "ConstraintError",
    "Detail",
    "DetailNotLoaded",
    "Document",
    "DoesNotExist",
    "Duplicate",
    "FileName",
    "FindsParent",
    "Index",
    "InvalidCommit",
    "InvalidCursor",
    "InvalidQuery",
    "KeyReused",
    "Manager",
    "MissingIndex",
    "MissingReference",
    "MultipleObjectsReturned",
    "NoTenant",
    "OutcomeUnknown",
    "Page",
    "ProtectedError",
    "Query",
    "Ref",
    "Related",
    "Sparse",
    "StorageError",
    "StoredAs",
    "TooLarge",
    "Total",
    "Unavailable",
    "Unreadable",
    "Unstorable",
    "Values",
    "WrongTenant",
    "atomic",
    "bulk_delete",
    "bulk_save",
    "close_numbers",
    "commit_share",
    "gather",
    "get_list_or_404",
    "get_object_or_404",
    "give_way",
    "idempotent",
    "numbers_are_open",
    "on_commit",
    "open_file",
    "require",
    "restart_numbers",
    "save_file",
    "transact",
]
