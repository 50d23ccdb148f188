"""Monthly charges, the chargeback file, and the price sheet."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, re_path

from tenants.operations.console.listing import Listing, link_to
from tenants.operations.console.site import console
from tenants.operations.cost.charges import workspace_total, write_csv
from tenants.operations.cost.prices import ITEMS
from tenants.operations.models import Charge, Price, Statement
from tenants.operations.tasks import recalculate_charges


@admin.register(Charge, site=console)
class Charges(Listing):
    """Dedicated resources in full, and shared ones by use in each hour. Upkeep is apart."""

    change_list_template = "tenants/operations/console/charges.html"
    list_display = [
        *("payer", "statement", "resource", "part", "requests"),
        *("capacity", "operations", "storage", "total", "in_all"),
    ]
    list_filter = ["statement", "tier"]
    list_select_related = ["statement"]
    search_fields = ["workspace", "=resource"]
    ordering = ["-statement__month", "-total"]

    @admin.display(description="Workspace", ordering="workspace")
    def payer(self, charge: Charge) -> str:
        return link_to(charge.tenant_id, charge.workspace) if charge.tenant_id else "Nobody"

    @admin.display(description="Share", ordering="share")
    def part(self, charge: Charge) -> str | None:
        return f"{charge.share:.1%}" if charge.capacity else None

    @admin.display(description="Workspace's month", ordering="workspace_total")
    def in_all(self, charge: Any) -> str | None:
        return f"{charge.workspace_total:.6f}" if charge.tenant_id else None

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).annotate(workspace_total=workspace_total())

    def get_urls(self) -> list[URLPattern]:
        view = console.admin_view(self.chargeback)
        return [
            re_path(r"^(?P<month>\d{4}-\d\d)\.csv$", view, name="chargeback"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        statements = Statement.objects.annotate(total=Sum("charge__total", default=0))
        return super().changelist_view(request, {"statements": statements.order_by("-month")[:13]})

    def chargeback(self, request: HttpRequest, month: str) -> HttpResponse:
        statement = get_object_or_404(Statement, month__startswith=month)
        disposition = f'attachment; filename="chargeback-{month}.csv"'
        response = HttpResponse(
            content_type="text/csv", headers={"Content-Disposition": disposition}
        )
        write_csv(statement, response)
        return response


@admin.register(Price, site=console)
class Prices(Listing):
    """Check these against your agreement. A change applies to this month and later ones."""

    list_display = ["description", "amount"]
    list_editable = ["amount"]
    ordering = ["item"]
    sortable_by = ()

    @admin.display(description="Item")
    def description(self, price: Price) -> str:
        return ITEMS[price.item].description

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("tenants.set_prices")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        defaults = [Price(name, item.default) for name, item in ITEMS.items()]
        Price.objects.bulk_create(defaults, ignore_conflicts=True)
        return super().changelist_view(request)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        widgets = {"amount": forms.NumberInput({"aria-label": "Price"})}
        return super().get_changelist_form(request, widgets=widgets, **kwargs)

    def save_model(self, request: HttpRequest, obj: Price, form: Any, change: bool) -> None:
        obj.save()
        transaction.on_commit(recalculate_charges.delay, robust=True)

    def construct_change_message(self, request: HttpRequest, form: Any, *args: Any) -> Any:
        return f"Changed the price from {form.initial['amount']} to {form.instance.amount}"
