"""Documents that the storage tests share."""

from datetime import UTC, datetime
from enum import StrEnum

from storage_backends import Detail, Document, FileName, Index

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


class Colour(StrEnum):
    RED = "red"
    GREEN = "green"
    BLUE = "blue"


class Card(Document):
    deck: str
    number: int
    title: str = ""
    colour: Colour = Colour.RED
    seen: datetime = NOON
    tags: list[str] = []
    picture: FileName | None = None
    text: Detail[str] = ""

    class Meta:
        group = "deck"
        key = ["number"]
        indexes = [Index("-seen"), Index("colour", "-seen"), Index("title")]


class Tally(Document):
    deck: str
    total: int = 0

    class Meta:
        group = "deck"


class Remark(Document):
    deck: str
    name: str

    class Meta:
        group = "deck"
        key = ["name"]
