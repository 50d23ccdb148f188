"""One document type as several releases declare it."""

from contextlib import contextmanager
from unittest.mock import patch

from pydantic import BaseModel

from storage_backends import Detail, Document, FileName, Index
from storage_backends.documents.document import registry


class Step(BaseModel):
    text: str


class RicherStep(Step):
    done: bool = False


class Base(Document):
    book: str = "A"
    number: int = 1


with patch.dict(registry):

    class First(Base):
        name: str = ""
        rank: int = 0
        lead: Step | None = None
        steps: list[Step] = []
        marks: dict[str, int] = {}
        notes: Detail[str] = ""

        class Meta:
            name, group, key = "recipe", "book", ["number"]


with patch.dict(registry):

    class Wider(First):
        """Adds fields and an index, which needs no new version."""

        lead: RicherStep | None = None
        steps: list[RicherStep] = []
        stars: int = 0
        photo: FileName | None = None
        story: Detail[str] = ""

        class Meta:
            name, group, key = "recipe", "book", ["number"]
            indexes = [Index("-rank")]


with patch.dict(registry):

    class Second(Base):
        """Renames a field, inverts an indexed one, and derives a listed field from a detail."""

        title: str
        rank: int = 0
        summary: str = ""
        notes: Detail[str] = ""

        class Meta:
            name, group, key = "recipe", "book", ["number"]
            version = 2
            indexes = [Index("-rank")]

        @classmethod
        def upgrade(cls, data, version):
            data["title"] = data.pop("name")
            data["rank"] = -data["rank"]
            if "notes" in data:
                data["summary"] = data["notes"][:4]
            return data


with patch.dict(registry):

    class Cached(First):
        class Meta:
            name, group, key = "recipe", "book", ["number"]
            cached = True


@contextmanager
def release(document):
    """Run as a process of the release that has this class."""
    with patch.dict(registry, recipe=document):
        yield
