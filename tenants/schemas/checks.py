"""Report mistaken document classes, and unsafe changes to them."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from storage_backends.documents.checks import mistakes
from tenants.conf import Core
from tenants.schemas.review import Review, explain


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
