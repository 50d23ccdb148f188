"""Make and drop each engine's isolation models. An SDK loads only where a tier uses it."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from storage_backends import Unavailable
from tenants.models import Placement, Pool, Resource


class Engine(Protocol):
    """A module of this package."""

    def build_pool(self, pool: Pool) -> None:
        """Make whatever is missing of what a pool's placements share."""

    def contents(self, pool: Pool) -> Iterator[tuple[str, str]]:
        """Yield the key and value of every record in a shared pool, whoever's it is."""

    def drop_pool(self, pool: Pool) -> None:
        """Remove what build_pool() made. Raises Refused if it holds a placement's container."""

    def build(self, placement: Placement) -> None:
        """Make whatever is missing of what belongs to this placement alone."""

    def drop(self, placement: Placement) -> None:
        """Remove that again, except from an account that is itself to be deleted."""

    def is_key_revoked(self, error: Unavailable) -> bool: ...


def engine_of(resource: Resource) -> Engine:
    return _engine(resource.engine)


@cache
def _engine(name: str) -> Engine:
    return cast(Engine, import_module(f"{__name__}.{name}"))
