"""Report mistaken document classes, and unsafe changes to them."""

from contextlib import suppress
from importlib import import_module
from threading import Lock
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError
from django.dispatch import receiver
from django.utils.module_loading import autodiscover_modules

from storage_backends import Document, Unavailable
from storage_backends.documents.checks import mistakes
from storage_backends.documents.schema import first_use
from tenants.catalog import async_safe
from tenants.conf import Core
from tenants.schemas.review import Review, app_of, explain

# The reads of one gather() may share a connection to the catalog.
_catalog_lock = Lock()


@checks.register("documents")
def check_documents(**kwargs: Any) -> list[checks.CheckMessage]:
    try:
        if problems := declaration_mistakes():
            return [checks.Error(problem, id="tenants.E201") for problem in problems]
        changes = Review().unsafe_changes()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="tenants.E201")]
    return [checks.Error(*explain(change), id="tenants.E202") for change in changes]


def declaration_mistakes() -> list[str]:
    """Import every document class, those beside views too, and return what is wrong with them."""
    autodiscover_modules("documents")
    # Another check explains a workspace URLconf that is missing.
    with suppress(ImproperlyConfigured, ImportError):
        import_module(Core.get().workspace_urlconf)
    return list(dict.fromkeys(mistakes()))


@receiver(first_use)
def guard_first_use(sender: type[Document], **kwargs: Any) -> None:
    """Refuse an unsafely changed class when a process first uses it: servers run no checks."""
    if app_of(sender):
        try:
            _compare_and_record(sender.__schema__.name)
        except OperationalError as error:
            raise Unavailable("The catalog is out of reach.") from error


@async_safe
def _compare_and_record(name: str) -> None:
    with _catalog_lock:
        review = Review(needs_catalog=True)
        if changes := review.changes_to(name):
            raise ImproperlyConfigured("\n".join(" ".join(explain(each)) for each in changes))
        review.record(name)
