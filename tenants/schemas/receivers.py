"""Refuse an unsafely changed class when a process first uses it, since servers run no checks."""

from threading import Lock
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError
from django.dispatch import receiver

from storage_backends import Document, Unavailable
from storage_backends.documents.schema import first_use
from tenants.catalog import async_safe
from tenants.schemas.review import Review, app_of, explain

# The reads of one gather() may share a connection to the catalog.
_one_at_a_time = Lock()


@receiver(first_use)
def guard(sender: type[Document], **kwargs: Any) -> None:
    if app_of(sender):
        try:
            _compare_and_record(sender.__schema__.name)
        except OperationalError as error:
            raise Unavailable("The catalog is out of reach.") from error


@async_safe
def _compare_and_record(name: str) -> None:
    with _one_at_a_time:
        review = Review(needs_catalog=True)
        if changes := review.changes_to(name):
            raise ImproperlyConfigured("\n".join(" ".join(explain(each)) for each in changes))
        review.record(name)
