"""Documents that use every declaration."""

from datetime import datetime
from decimal import Decimal

from django.db.models import CASCADE, DO_NOTHING, PROTECT, SET_NULL, Q, UniqueConstraint

from storage_backends import AutoNumber, Detail, Document, Index, Ref, Related, Total


class Payer(Document):
    id: AutoNumber
    email: str | None = None
    introducer: Ref["Payer", SET_NULL] | None = None

    class Meta:
        constraints = [UniqueConstraint(fields=["email"], name="one_email")]


class Bill(Document):
    number: AutoNumber
    payer: Ref[Payer, PROTECT, Related("bills")]
    copied_to: list[Ref[Payer, SET_NULL, Related("copies")]] = []
    status: str = "draft"
    amount: Decimal | None = None
    tags: list[str] = []
    note: Detail[str] = ""

    class Meta:
        key = ["number"]
        indexes = [Index("tags", "-number")]
        totals = [
            Total(by=["status"], sum=["amount"]),
            Total(by=["tags"], condition=~Q(status="void")),
        ]


class BillItem(Document):
    id: AutoNumber
    bill: Ref[Bill, CASCADE]

    class Meta:
        pass


class Dispute(Document):
    id: AutoNumber
    item: Ref[BillItem, PROTECT]

    class Meta:
        pass


class Till(Document):
    code: str

    class Meta:
        group = "code"


class Sale(Document):
    till: Ref[Till, CASCADE]
    id: AutoNumber
    receipt: str | None = None
    payer: Ref[Payer, DO_NOTHING] | None = None

    class Meta:
        group = "till"
        unique_together = [("till", "receipt")]
        totals = [Total()]


class Voucher(Document):
    code: str
    owner: str | None = None
    until: datetime | None = None

    class Meta:
        key = ["code"]
        expires = "until"
        unique_together = ["owner"]
