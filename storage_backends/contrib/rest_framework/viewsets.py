"""The model viewsets, for documents."""

from typing import Any

from rest_framework import viewsets
from rest_framework.response import Response

from storage_backends.contrib import editing
from storage_backends.contrib.rest_framework.serializers import ConflictResponse, DocumentSerializer
from storage_backends.contrib.views import found_or_404
from storage_backends.errors import ProtectedError


class DocumentViewSetMixin(viewsets.GenericViewSet):  # type: ignore[type-arg]
    def get_object(self) -> Any:
        return found_or_404(super().get_object)

    def filter_queryset(self, queryset: Any) -> Any:
        """Read a listing's Detail fields with it, if the serializer shows any."""
        query: Any = super().filter_queryset(queryset)
        serializer = self.get_serializer()
        is_wanted = isinstance(serializer, DocumentSerializer) and serializer.shows_details()
        return query.with_details() if is_wanted else query


class ReadOnlyDocumentViewSet(DocumentViewSetMixin, viewsets.ReadOnlyModelViewSet):  # type: ignore[type-arg]
    queryset: Any = None


class DocumentViewSet(DocumentViewSetMixin, viewsets.ModelViewSet):  # type: ignore[type-arg]
    queryset: Any = None

    def destroy(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        document = self.get_object()
        try:
            self.perform_destroy(document)
        except ProtectedError as error:
            message = editing.explain(document, error).messages[0]
            raise ConflictResponse(message, "protected") from error
        return Response(status=204)
