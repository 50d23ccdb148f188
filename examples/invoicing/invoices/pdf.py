from html import escape
from io import BytesIO
from typing import Any

from django.http import HttpResponse
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from invoices.documents import Invoice, Status

BODY = ParagraphStyle("body", fontSize=10, leading=15)
TITLE = ParagraphStyle("title", fontName="Helvetica-Bold", fontSize=22, leading=34)
GRID: list[Any] = [
    ("ALIGN", (1, 0), (-1, -1), "RIGHT"),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LINEBELOW", (0, 0), (-1, -2), 0.5, "#d0d5dd"),
    ("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold"),
    ("FONTNAME", (0, -1), (-1, -1), "Helvetica-Bold"),
    ("TOPPADDING", (0, 0), (-1, -1), 8),
    ("BOTTOMPADDING", (0, 0), (-1, -1), 6),
    ("LEFTPADDING", (0, 0), (0, -1), 0),
]


def pdf_response(invoice: Invoice, seller: str) -> HttpResponse:
    rows: list[list[Any]] = [["Description", "Quantity", "Price", "Amount"]]
    rows += [
        [text(line.description), line.quantity, f"€{line.price:,.2f}", f"€{line.amount:,.2f}"]
        for line in invoice.lines
    ]
    rows += [["Total", "", "", f"€{invoice.total:,.2f}"]]
    is_unpaid = invoice.status == Status.UNPAID
    file = BytesIO()
    SimpleDocTemplate(file, title=str(invoice), author=seller).build(
        [
            Paragraph(f"Invoice {invoice}", TITLE),
            text(f"From {seller}"),
            text(f"To {invoice.customer.name}, {invoice.customer.email}"),
            text(f"Issued {invoice.issued:%d %B %Y}, due {invoice.due:%d %B %Y}"),
            Spacer(0, 24),
            Table(rows, colWidths=["46%", "14%", "20%", "20%"], style=GRID, repeatRows=1),
            Spacer(0, 24),
            text(f"Pay at {invoice.payment_link}" if is_unpaid else f"{invoice.status.label}."),
        ]
    )
    disposition = {"Content-Disposition": f'inline; filename="{invoice}.pdf"'}
    return HttpResponse(file.getvalue(), content_type="application/pdf", headers=disposition)


def text(words: str) -> Paragraph:
    """Return a paragraph of plain text. ReportLab would otherwise read it as markup."""
    return Paragraph(escape(words), BODY)
