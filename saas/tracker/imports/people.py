"""From the names in a file to the workspace's members."""

import re
from collections import Counter

from saas.tracker.values import Person
from tenants import Member, members

_EMAIL = r"[^\s<>@,;]+@[^\s<>@,;]+"
_NAMED = re.compile(rf"([^<>]*)<({_EMAIL})>")


class People:
    def __init__(self, chosen: dict[str, str]) -> None:
        self.members = members()
        self._chosen = chosen
        names = Counter(member.name.casefold() for member in self.members)
        self._known = {
            spelling.casefold(): member
            for member in self.members
            for spelling in (member.name, member.contact, member.email)
            # A name that two members share identifies neither.
            if names[spelling.casefold()] < 2
        }

    def member(self, written: str) -> Member | None:
        identity = self._chosen.get(written, _split(written)[1] or written)
        return self._known.get(identity.casefold())

    def person(self, written: str) -> Person | None:
        """Return the member, or else someone with this name and any email written beside it."""
        if not (written := written.strip()):
            return None
        if member := self.member(written):
            return Person.of(member)
        name, email = _split(written)
        # With their email kept, they find their issues when they join.
        return Person(name=name, email="" if written in self._chosen else email)


def spell(person: Person | None) -> str:
    """Write a person so that People reads them back."""
    if person is None:
        return ""
    if person.email in ("", person.name):
        return person.name
    return f"{person.name} <{person.email}>"


def _split(written: str) -> tuple[str, str]:
    if named := _NAMED.fullmatch(written):
        return named[1].strip() or named[2], named[2].lower()
    return written, written.lower() if re.fullmatch(_EMAIL, written) else ""
