"""Who a stored person, an address or an @handle is today. Documents keep a name as it was."""

import time
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models.signals import post_save
from django.dispatch import receiver

from saas.tracker.values import NAME_LENGTH, Person
from tenants import Member, current_member, current_tenant, members

# A busy workspace's members are listed once in so many seconds, and not for every page.
FRESH_SECONDS = 3


def today(person: Person) -> Person:
    """Return a person with their present name and address, or as stored if they are no member."""
    if not person.email:
        return person
    me = current_member()
    member = me if person.email == me.email else roster().get(person.email)
    return _person(member.contact, member.name) if member else person


# A list shows the same few people many times.
@lru_cache(maxsize=1024)
def _person(email: str, name: str) -> Person:
    return Person(email=email, name=name[:NAME_LENGTH])


def roster() -> dict[str, Member]:
    """Return the members by their stored email. It serves for showing, being seconds old."""
    return _roster(current_tenant().pk, int(time.monotonic() // FRESH_SECONDS))


@lru_cache(maxsize=128)
def _roster(tenant: UUID, period: int) -> dict[str, Member]:
    return {member.email: member for member in members()}


@receiver(post_save, sender=settings.AUTH_USER_MODEL)
def _forget(**signal: Any) -> None:
    _roster.cache_clear()


def with_address(address: str, people: list[Member]) -> Member | None:
    """Return the member who joined with this address, or who has it now."""
    address = address.lower()
    found = [each for each in people if each.email == address]
    return next(iter(found or (each for each in people if each.contact.lower() == address)), None)


def with_handle(handle: str, people: list[Member]) -> list[Member]:
    """Return whom an @handle may mean. It mentions someone only if there is exactly one."""
    if "@" in handle:
        return [member] if (member := with_address(handle, people)) else []
    # In "@ann'll know", the apostrophe is not part of an address.
    for start in (f"{handle}@", handle.rpartition("'")[0] + "@"):
        found = [each for each in people if each.contact.lower().startswith(start)]
        if found := found or [each for each in people if each.email.startswith(start)]:
            return found
    return []


def handle_of(member: Member, people: list[Member]) -> str:
    """Return what to type after @: the start of the address, or all of it if that is shared."""
    short = member.contact.lower().partition("@")[0]
    return short if with_handle(short, people) == [member] else member.contact.lower()
