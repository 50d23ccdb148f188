"""Tenant-scoped documents on SQLite, Azure Table Storage and Cosmos DB.

An application needs only the names here. docs/repositories.md is the reference.
"""

from storage_backends.documents.document import Document
from storage_backends.documents.fields import Detail, FileName, StoredAs
from storage_backends.documents.query import Page, Query
from storage_backends.documents.schema import Index
from storage_backends.documents.transactions import (
    atomic,
    bulk_delete,
    bulk_save,
    commit_share,
    require,
    transact,
)
from storage_backends.errors import (
    AlreadyExists,
    Conflict,
    DetailNotLoaded,
    DoesNotExist,
    InvalidCommit,
    InvalidCursor,
    InvalidQuery,
    MissingIndex,
    NoTenant,
    OutcomeUnknown,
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
    "Conflict",
    "Detail",
    "DetailNotLoaded",
    "Document",
    "DoesNotExist",
    "FileName",
    "Index",
    "InvalidCommit",
    "InvalidCursor",
    "InvalidQuery",
    "MissingIndex",
    "NoTenant",
    "OutcomeUnknown",
    "Page",
    "Query",
    "StorageError",
    "StoredAs",
    "TooLarge",
    "Unavailable",
    "Unreadable",
    "Unstorable",
    "WrongTenant",
    "atomic",
    "bulk_delete",
    "bulk_save",
    "commit_share",
    "gather",
    "open_file",
    "require",
    "save_file",
    "transact",
]
