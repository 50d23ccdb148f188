"""Cursor pagination. The offset and page number classes of REST framework work as they are."""

from typing import Any

from rest_framework import pagination
from rest_framework.settings import api_settings
from rest_framework.utils.urls import replace_query_param


class CursorPagination(pagination.CursorPagination):
    """Pages in the query's own order, which cost the same however deep they are."""

    page_size = api_settings.PAGE_SIZE or 100
    page_size_query_param = "limit"
    max_page_size = 1000

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> Any:
        cursor = request.query_params.get(self.cursor_query_param)
        self.found = queryset.page(self.get_page_size(request), after=cursor)
        self.url = request.build_absolute_uri()
        self.display_page_controls = bool(self.found.next)
        return self.found.items

    def get_next_link(self) -> str | None:
        cursor = self.found.next
        return replace_query_param(self.url, self.cursor_query_param, cursor) if cursor else None

    def get_previous_link(self) -> None:
        """Cursors lead only forwards."""
