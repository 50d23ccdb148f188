"""What a workspace stores. No class names a group, so any of them can share a commit."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated, ClassVar, Self
from uuid import UUID, uuid4

from django.db.models import CASCADE, PROTECT, TextChoices, UniqueConstraint
from django.urls import reverse
from django.utils.timezone import localdate
from pydantic import AfterValidator, Field

from storage_backends import AutoNumber, Document, Index, Query, Ref, Related, Total
from tenants import workspace_url

CENT = Decimal("0.01")
# An invoice and its lines are saved in one commit, which holds 97 rows.
MAX_LINES = 30


class Customer(Document):
    id: AutoNumber = 0
    name: str = Field(min_length=1, max_length=60)
    email: Annotated[str, AfterValidator(str.lower)] = Field(max_length=100)

    class Meta:
        ordering = ["name"]
        constraints = [UniqueConstraint(fields=["email"], name="one_customer_an_email")]

    def __str__(self) -> str:
        return self.name


class Status(TextChoices):
    UNPAID = "unpaid"
    PAID = "paid"
    VOID = "void"


class InvoiceQuery(Query["Invoice"]):
    def unpaid(self) -> Self:
        return self.filter(status=Status.UNPAID).order_by("due")

    def overdue(self) -> Self:
        return self.unpaid().filter(due__lt=localdate())


class Invoice(Document):
    """Voided and never deleted, so that the numbers have no gaps."""

    number: AutoNumber = 0
    customer: Ref[Customer, PROTECT, Related("invoices")]
    issued: date = Field(default_factory=localdate)
    due: date = Field(default_factory=lambda: localdate() + timedelta(30))
    total: Decimal = Field(default=Decimal(0), max_digits=15, decimal_places=2)
    status: Status = Status.UNPAID
    paid: date | None = None
    reminded: date | None = None
    # The secret in the payment link.
    token: UUID = Field(default_factory=uuid4)

    objects: ClassVar[InvoiceQuery] = InvoiceQuery.as_manager()
    lines: ClassVar[Query["Line"]]

    class Meta:
        key = ["number"]
        ordering = ["-number"]
        unique_together = ["token"]
        indexes = [Index("status", "due")]
        totals = [Total(by=["status", "month_paid"], sum=["total"])]

    def __str__(self) -> str:
        return f"INV-{self.number:04}"

    def get_absolute_url(self) -> str:
        return reverse("invoice", args=[self.number])

    @property
    def payment_link(self) -> str:
        return workspace_url("pay", self.token)

    @property
    def month_paid(self) -> date | None:
        return self.paid.replace(day=1) if self.paid else None

    @property
    def is_overdue(self) -> bool:
        return self.status == Status.UNPAID and self.due < localdate()


class Line(Document):
    id: AutoNumber = 0
    invoice: Ref[Invoice, CASCADE, Related("lines")]
    description: str = Field(min_length=1, max_length=200)
    quantity: Decimal = Field(default=Decimal(1), gt=0, max_digits=6, decimal_places=2)
    price: Decimal = Field(ge=0, max_digits=9, decimal_places=2)

    @property
    def amount(self) -> Decimal:
        return (self.quantity * self.price).quantize(CENT, ROUND_HALF_UP)
