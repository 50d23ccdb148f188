"""Pools, the accounts that hold them or wait in the warm pool, and the balancer's decisions."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from tenants.models import Account, Pool
from tenants.models.placements import DEDICATED
from tenants.operations.advisor.balancer import committed
from tenants.operations.conf import Operations
from tenants.operations.console import actions
from tenants.operations.console.listing import Listing, link_to, meter
from tenants.operations.console.site import console
from tenants.operations.console.trouble import work_on
from tenants.operations.drains import obstacle
from tenants.operations.models import Decision


@admin.register(Pool, site=console)
class Pools(Listing):
    """Storage that workspaces share. One that has moved away keeps its room until it is purged."""

    list_display = ["pool", "kind", "region", "filled", "request_units", "busy", "status"]
    list_filter = ["engine", "is_open"]
    list_select_related = ["drain"]
    search_fields = ["name", "account"]
    row_actions = actions.ON_POOL

    @admin.display(ordering="name")
    def pool(self, pool: Pool) -> str:
        members = reverse("console:tenants_tenant_changelist")
        return format_html('<a href="{}?q={}">{}</a>', members, pool.name, pool.name)

    def kind(self, pool: Pool) -> str:
        return f"{pool.engine}, {pool.isolation.replace('_', ' ')}"

    @admin.display(description="Fill", ordering="used")
    def filled(self, pool: Pool) -> str:
        return meter(pool.used, pool.capacity, "places")

    @admin.display(description="RU/s", ordering="throughput")
    def request_units(self, pool: Pool) -> str | None:
        return f"{'up to ' * pool.autoscale}{pool.throughput:,}" if pool.throughput else None

    def status(self, pool: Pool) -> str:
        state = "Open." if pool.is_open else "Closed."
        if hasattr(pool, "drain"):
            state = f"Draining. {obstacle(pool.drain)}"
        return " ".join([state, *work_on([pool])])

    @admin.display(description="Recent peak", ordering="load")
    def busy(self, pool: Pool) -> str:
        return f"{pool.load:.0%}"


class WarmPoolFilter(admin.SimpleListFilter):
    title = parameter_name = "use"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("warm", "Warm pool")]

    def queryset(self, request: HttpRequest, queryset: Any) -> QuerySet[Account]:
        accounts: QuerySet[Account] = queryset.warm_pool() if self.value() else queryset
        return accounts


@admin.register(Account, site=console)
class AccountList(Listing):
    """Azure accounts: those that hold pools, those given to one workspace, and the warm pool."""

    list_display = ["name", "service", "region", "use", "ready", "is_open", "work"]
    list_filter = [WarmPoolFilter, "service"]
    list_select_related = ["placement__tenant"]
    search_fields = ["name"]

    def use(self, account: Account) -> str:
        if account.placement:
            return link_to(account.placement.tenant_id, account.placement.tenant.slug)
        if account.workload == DEDICATED:
            return "Warm pool" if account.is_open else "Spent"
        return meter(account.load, account.limit, f"{account.unit} set aside")

    def work(self, account: Account) -> str:
        return " ".join(work_on(filter(None, [account, account.placement])))


@admin.register(Decision, site=console)
class Decisions(Listing):
    """What the balancer did or would do. The setting BALANCE turns it on. It changes no plan."""

    change_list_template = "tenants/operations/console/decisions.html"
    list_display = ["made", "outcome", "workspace_link", "summary", "target", "cost"]
    list_filter = ["outcome"]
    list_select_related = ["tenant"]
    search_fields = ["tenant__slug", "pool", "target"]

    @admin.display(description="A month", ordering="monthly")
    def cost(self, decision: Decision) -> str | None:
        return f"{decision.monthly:+,.2f}" if decision.monthly else None

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        conf = Operations.get()
        mode = conf.balance.replace("_", " ").capitalize()
        context = {"conf": conf, "mode": mode, "committed": committed()}
        return super().changelist_view(request, context)
