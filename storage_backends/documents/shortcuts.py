"""Django's shortcuts, typed for documents. Its own stubs allow only models."""

from typing import TYPE_CHECKING, Any, TypeVar

from storage_backends.documents.document import Document
from storage_backends.documents.query import Query

D = TypeVar("D", bound=Document)

if TYPE_CHECKING:

    def get_object_or_404(source: type[D] | Query[D], /, *args: Any, **fields: Any) -> D: ...
    def get_list_or_404(source: type[D] | Query[D], /, *args: Any, **fields: Any) -> list[D]: ...

else:
    from django.shortcuts import get_list_or_404, get_object_or_404

__all__ = ["get_list_or_404", "get_object_or_404"]
