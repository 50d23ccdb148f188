from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from invoices import actions
from invoices.documents import Customer, Invoice, Status
from invoices.forms import CustomerForm, InvoiceForm, LineFormSet
from invoices.pdf import pdf_response
from storage_backends import get_object_or_404
from storage_backends.contrib import views
from tenants import Role, current_tenant, public, requires


class Overview(views.ListView):
    """Unpaid invoices by due date, and revenue by month."""

    queryset = Invoice.objects.unpaid().prefetch_related("customer")
    template_name = "invoices/overview.html"
    paginate_by = 20

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        paid = Invoice.objects.filter(status=Status.PAID)
        months = list(paid.values("month_paid").annotate(sum=Sum("total")).order_by("-month_paid"))
        queries = {
            "Unpaid": Invoice.objects.unpaid(),
            "Overdue": Invoice.objects.overdue(),
            "Paid": paid,
        }
        sums = {"count": Count("*"), "sum": Sum("total", default=0)}
        return super().get_context_data(**kwargs) | {
            "figures": {label: query.aggregate(**sums) for label, query in queries.items()},
            "months": months,
            "best": max((month["sum"] for month in months), default=0),
        }


class InvoiceList(views.ListView):
    queryset = Invoice.objects.prefetch_related("customer")
    paginate_by = 20


class InvoiceDetail(views.DetailView):
    model = Invoice


@requires(Role.MEMBER)
def new_invoice(request: HttpRequest) -> HttpResponse:
    form, lines = InvoiceForm(request.POST or None), LineFormSet(request.POST or None)
    if form.is_valid() and lines.is_valid():
        filled = [line for line in lines.cleaned_data if line]
        fields = {name: form.cleaned_data[name] for name in ("customer", "due")}
        with form.reporting():
            # With the form's nonce in it, this key repeats only on a double click or a reload.
            return redirect(actions.issue(filled, key=request.POST.urlencode(), **fields))
    return render(request, "invoices/invoice_form.html", {"form": form, "lines": lines})


@require_POST
def settle(request: HttpRequest, pk: int) -> HttpResponse:
    invoice = get_object_or_404(Invoice, pk=pk)
    action = actions.void if "void" in request.POST else actions.pay
    if not action(invoice):
        messages.warning(request, f"{invoice} was already paid or void.")
    return redirect(invoice)


@public
@never_cache
def pay(request: HttpRequest, token: UUID) -> HttpResponse:
    invoice = get_object_or_404(Invoice, token=token)
    if request.method == "POST":
        # No money moves here. A real product calls this from its payment provider's webhook.
        actions.pay(invoice)
        return redirect("pay", token)
    context = {"invoice": invoice, "seller": current_tenant().name}
    return render(request, "invoices/pay.html", context)


@public
@never_cache
def pdf(request: HttpRequest, token: UUID) -> HttpResponse:
    return pdf_response(get_object_or_404(Invoice, token=token), current_tenant().name)


class CustomerList(views.ListView):
    model = Customer
    paginate_by = 20


class CustomerCreate(views.CreateView):
    model = Customer
    form_class = CustomerForm
    success_url = reverse_lazy("customers")


class CustomerUpdate(views.UpdateView):
    model = Customer
    form_class = CustomerForm
    success_url = reverse_lazy("customers")


class CustomerDelete(views.DeleteView):
    model = Customer
    success_url = reverse_lazy("customers")
