"""Workspaces, the advisor's findings on them, their requests for plans, and their moves."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.defaultfilters import filesizeformat
from django.urls import URLPattern, path, reverse

from tenants.lifecycle.erasure import what_blocks_deletion
from tenants.models import Move, Pool, Role, Tenant
from tenants.models.tenants import overdue_for_backup
from tenants.moves.wording import journey, obstacle
from tenants.operations.console import actions
from tenants.operations.console.listing import Listing, link_to, meter
from tenants.operations.console.site import console
from tenants.operations.console.trouble import work_on
from tenants.operations.cost.estimates import Estimate
from tenants.operations.history import PERIODS, History, period_named, sums
from tenants.operations.models import Charge, Finding
from tenants.tiers import all_tiers
from tenants.workspaces.models import PlanRequest

PARTS = ["capacity", "operations", "storage", "total"]


class TierFilter(admin.SimpleListFilter):
    title = parameter_name = "plan"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(tier.name, tier.label) for tier in all_tiers()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Tenant]) -> QuerySet[Tenant]:
        return queryset.filter(route__source__tier=self.value()) if self.value() else queryset


class BackupFilter(admin.SimpleListFilter):
    title = parameter_name = "backup"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("overdue", "Overdue")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Tenant]) -> QuerySet[Tenant]:
        return queryset.filter(overdue_for_backup()) if self.value() else queryset


@admin.register(Tenant, site=console)
class Workspaces(Listing):
    """Every workspace, and where it is kept. Nothing here opens a workspace's content."""

    list_display = ["slug_link", "name", "plan", "pool", "status", "stored", "created"]
    list_filter = [TierFilter, BackupFilter, "state", "suspended"]
    list_select_related = ["route__source", "footprint"]
    search_fields = ["slug", "name", "=route__source__pool__name"]
    ordering = ["slug"]
    row_actions = actions.ON_TENANT

    @admin.display(description="Address", ordering="slug")
    def slug_link(self, tenant: Tenant) -> str:
        return link_to(tenant.pk, tenant.slug)

    @admin.display(ordering="route__source__tier")
    def plan(self, tenant: Tenant) -> str:
        return tenant.route.source.tier.capitalize()

    def pool(self, tenant: Tenant) -> str | None:
        return tenant.route.source.pool_id

    def status(self, tenant: Tenant) -> str:
        return tenant.status.capitalize()

    @admin.display(ordering="footprint__bytes")
    def stored(self, tenant: Tenant) -> str:
        return filesizeformat(tenant.footprint.bytes + tenant.footprint.file_bytes)

    def get_urls(self) -> list[URLPattern]:
        detail = path("<uuid:pk>/", console.admin_view(self.detail), name="tenant")
        return [detail, *super().get_urls()]

    def url_after(self, row: Tenant) -> str:
        return reverse("console:tenant", args=[row.pk])

    def detail(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        tenant = get_object_or_404(Tenant.objects.select_related(*self.list_select_related), pk=pk)
        home = tenant.route.source if hasattr(tenant, "route") else None
        tier = next((tier for tier in all_tiers() if home and tier.name == home.tier), None)
        moves = list(tenant.moves.select_related("tenant", "source", "target")[:10])
        findings = list(tenant.findings.select_related("tenant")[:10])
        events = [(each.raised, "Flagged") for each in findings[:1]]
        history = History(tenant, period_named(request.GET.get("period")))
        charts = history.charts(None if tenant.unlimited else tier, events)
        charges = Charge.objects.filter(tenant_id=pk)
        pools = Pool.objects.filter(placements__tenant=tenant).distinct()
        return console.page(
            request,
            "workspace",
            title=tenant.slug,
            tenant=tenant,
            status=self.status(tenant),
            home=home,
            overdue=Tenant.objects.filter(overdue_for_backup(), pk=pk).exists(),
            owners=tenant.memberships.filter(role=Role.OWNER),
            estimate=Estimate(home).here() if home else None,
            buttons=self.buttons_for(request, tenant),
            blocker=what_blocks_deletion(tenant),
            troubles=work_on([*tenant.placements.all(), *pools]),
            totals=charges.values("statement").annotate(**sums(*PARTS)).order_by("-statement")[:13],
            findings=findings,
            moves=moves,
            charges=charges.order_by("-statement", "pk")[:12],
            periods=PERIODS,
            period=history.period,
            charts=[*charts, history.store_replies()],
        )


@admin.register(Finding, site=console)
class Findings(Listing):
    """Load is reviewed every 15 seconds, and size and idleness every hour. Costs are estimates."""

    change_list_template = "tenants/operations/console/findings.html"
    list_select_related = ["tenant"]
    ordering = [F("ended").desc(nulls_first=True), "-raised"]
    row_actions = actions.ON_FINDING

    def url_after(self, row: Finding) -> str:
        return reverse("console:tenant", args=[row.tenant_id])


@admin.register(PlanRequest, site=console)
class Approvals(Listing):
    """Plans that owners have asked for. Each spends your money, so each waits for you."""

    list_display = ["workspace_link", "tier", "region", "key_uri", "requested", "state"]
    list_filter = ["state"]
    list_select_related = ["tenant"]
    row_actions = actions.ON_PLAN_REQUEST


@admin.register(Move, site=console)
class Moves(Listing):
    """Moves, newest first, with the cause of any that failed or is waiting."""

    list_display = ["workspace_link", "way", "phase", "progress", "requested", "holdup"]
    list_filter = ["phase"]
    list_select_related = ["tenant", "source", "target"]
    search_fields = ["tenant__slug"]
    row_actions = actions.ON_MOVE

    @admin.display(description="From and to")
    def way(self, move: Move) -> str:
        return journey(move)

    @admin.display(description="Problem")
    def holdup(self, move: Move) -> str:
        return " ".join([obstacle(move), *work_on([] if move.ended else [move.target])])

    def progress(self, move: Move) -> str:
        if move.ended:
            return f"{move.copied:,} records; writes paused {move.longest_pause_ms:,.0f} ms"
        return meter(move.copied, max(move.total, move.copied), "records")
