"""The writes that the pages, the API and the payment link share."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.utils.timezone import localdate

from invoices.documents import Invoice, Line, Status
from storage_backends import idempotent


def issue(lines: Sequence[dict[str, Any]], *, key: str = "", **fields: Any) -> Invoice:
    """Save an invoice and its lines, all or nothing. A repeated `key` returns the first invoice."""

    def save() -> Invoice:
        invoice = Invoice(**fields)
        items = [Line(invoice=invoice, **line) for line in lines]
        invoice.total = sum((item.amount for item in items), Decimal(0))
        for document in [invoice, *items]:
            document.save()
        return invoice

    return idempotent(None, key, save, request=[fields, lines])


def pay(invoice: Invoice) -> bool:
    """Record an invoice as paid today. Returns False if it was already paid or void."""
    unpaid = Invoice.objects.filter(pk=invoice.pk, status=Status.UNPAID)
    return bool(unpaid.update(status=Status.PAID, paid=localdate()))


def void(invoice: Invoice) -> bool:
    """Cancel an invoice, which keeps its number. Returns False if it was already paid or void."""
    unpaid = Invoice.objects.filter(pk=invoice.pk, status=Status.UNPAID)
    return bool(unpaid.update(status=Status.VOID))
