"""Which records stopped a move or a backfill. Keys are content, so this lies among the files."""

from contextlib import suppress
from datetime import datetime
from typing import Literal, get_args

from django.utils import timezone
from pydantic import BaseModel

from storage_backends.errors import Unavailable
from storage_backends.files.bookmarks import Bookmark
from tenants.models import Tenant
from tenants.routes import CatalogRoutes

Work = Literal["move", "backfill"]


class Culprits(BaseModel):
    work: Work
    found: datetime
    text: str


def note_culprits(tenant: Tenant, work: Work, text: str) -> str:
    """Store a text that may quote content. Returns what the catalog may say in its place."""
    # The work has to be stopped even where nothing can be stored, as on a full disk.
    with suppress(Unavailable):
        _bookmark(tenant, work).write(Culprits(work=work, found=timezone.now(), text=text))
    return f"The operator's `tenant culprits {tenant.slug}` says which."


def forget_culprits(tenant: Tenant, work: Work) -> None:
    _bookmark(tenant, work).delete()


def culprits_of(tenant: Tenant) -> list[Culprits]:
    return [found for work in get_args(Work) if (found := _bookmark(tenant, work).read())]


def _bookmark(tenant: Tenant, work: Work) -> Bookmark[Culprits]:
    return Bookmark(CatalogRoutes(tenant.pk).read().source.files, f"culprits-{work}", Culprits)
