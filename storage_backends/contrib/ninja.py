"""Cursor pagination for django-ninja. Its own offset and page number classes work as they are."""

from typing import Any

from ninja import Field, Schema
from ninja.conf import settings
from ninja.pagination import AsyncPaginationBase


class CursorPagination(AsyncPaginationBase):
    """Pages that cost the same however deep they are: `@paginate(CursorPagination)`."""

    class Input(Schema):
        cursor: str | None = None
        limit: int | None = Field(None, ge=1)

    class Output(Schema):
        items: list[Any]
        next: str | None

    def __init__(
        self, page_size: int = settings.PAGINATION_PER_PAGE, max_page_size: int = 1000, **kw: Any
    ) -> None:
        self.page_size, self.max_page_size = page_size, max_page_size
        super().__init__(**kw)

    def paginate_queryset(self, queryset: Any, pagination: Input, *args: Any, **kw: Any) -> Any:
        return vars(queryset.page(self._size(pagination), after=pagination.cursor)).copy()

    async def apaginate_queryset(
        self, queryset: Any, pagination: Input, *args: Any, **kw: Any
    ) -> Any:
        return vars(await queryset.apage(self._size(pagination), after=pagination.cursor)).copy()

    def _size(self, pagination: Input) -> int:
        return min(pagination.limit or self.page_size, self.max_page_size)
