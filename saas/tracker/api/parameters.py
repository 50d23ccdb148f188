"""Parameters that several operations take."""

from pydantic import BaseModel, Field

from saas.tracker.inputs import digest
from saas.tracker.listing import IssueFilter


class Idempotency(BaseModel):
    key: str = Field(
        "",
        alias="Idempotency-Key",
        description="Sent again within a day, the same request creates nothing new.",
    )

    @property
    def digest(self) -> str:
        return digest(self.key) if self.key else ""


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str = Field("", max_length=2000)


class IssueQuery(Paging, IssueFilter):
    pass
