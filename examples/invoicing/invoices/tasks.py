from datetime import timedelta

from django.core.mail import send_mail
from django.db.models import Q
from django.utils.timezone import localdate

from invoices.documents import Invoice, InvoiceQuery
from tenants import current_tenant, for_each_tenant, tenant_task


@for_each_tenant(at="02:00")
def remind_overdue() -> None:
    for invoice in needing_reminder():
        remind.delay(invoice.number)


@tenant_task
def remind(number: int) -> None:
    """Mail a customer. A task can run late or twice, so it checks the invoice again."""
    if invoice := needing_reminder().find(number=number):
        send_mail(
            f"Invoice {invoice} is overdue",
            f"Invoice {invoice} from {current_tenant().name}, for €{invoice.total:,.2f}, "
            f"was due on {invoice.due:%d %B %Y}.\n\nPay it here: {invoice.payment_link}\n",
            None,
            [invoice.customer.email],
        )
        Invoice.objects.filter(number=number).update(reminded=localdate())


def needing_reminder() -> InvoiceQuery:
    a_week_ago = localdate() - timedelta(7)
    return Invoice.objects.overdue().filter(Q(reminded=None) | Q(reminded__lte=a_week_ago))
