"""An admin site of its own, which shows the catalog and never a workspace's content.

Other apps' admin pages stay off it: editing users or memberships would be a way into a workspace.
"""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme

from tenants.accounts import profile_of
from tenants.models import Account, Job, Move, Route, Tenant
from tenants.models.tenants import overdue_for_backup
from tenants.operations.advisor import URGENT
from tenants.operations.conf import Operations
from tenants.operations.console.planner import planner
from tenants.operations.console.trouble import describe, subject_in_words, troubled_jobs
from tenants.operations.drains import obstacle
from tenants.operations.history import PERIODS, period_named, top_consumers
from tenants.operations.models import Drain, Finding
from tenants.tiers import all_tiers
from tenants.workspaces.accounts import account_pages
from tenants.workspaces.models import PlanRequest

MEASURES = {
    "requests": "Requests served",
    "rejected": "Requests over budget",
    "entities": "Records read and written",
    "request_units": "Request units",
    "transactions": "Table transactions",
}
# Each section's models, and what to call them.
SECTIONS = {
    "Workspaces": {
        "Tenant": "Workspaces",
        "Finding": "Advisor",
        "PlanRequest": "Approvals",
        "Move": "Moves",
    },
    "Capacity": {"Pool": "Pools", "Account": "Accounts", "Decision": "Balancer"},
    "Cost": {"Charge": "Charges", "Price": "Price sheet"},
    "Work": {
        "Job": "Jobs",
        "Operation": "Exports and backfills",
        "LogEntry": "Audit log",
    },
}
TITLES = {model: title for titles in SECTIONS.values() for model, title in titles.items()}


def overview(request: HttpRequest) -> dict[str, Any]:
    """Return the first page's context: what needs attention, and who uses the most."""
    period = period_named(request.GET.get("period"))
    measure = request.GET.get("by", "")
    measure = measure if measure in MEASURES else "requests"
    chart, top = top_consumers(period, measure, MEASURES[measure])
    second = "requests" if measure == "rejected" else "rejected"
    on_tier = dict(Route.objects.values_list("source__tier").annotate(Count("pk")))
    findings = Finding.objects.filter(ended=None).select_related("tenant")
    stuck = [(drain, obstacle(drain)) for drain in Drain.objects.all()]
    return {
        "troubles": [
            *(f"{subject_in_words(job)}: {describe(job)}" for job in troubled_jobs()[:5]),
            *(f"{drain}: {problem}" for drain, problem in stuck if problem),
        ],
        "tiers": [(tier.label, on_tier.get(tier.name, 0)) for tier in all_tiers()],
        "workspaces": sum(on_tier.values()),
        "approvals": PlanRequest.objects.filter(state=PlanRequest.State.PENDING).count(),
        "failed_jobs": Job.objects.filter(overdue=None).count(),
        "overdue": Tenant.objects.filter(overdue_for_backup()).count(),
        "warm": Account.objects.warm_pool().filter(ready=True).count(),
        "open_findings": findings.count(),
        "findings": findings.alias(urgent=Q(kind__in=URGENT)).order_by("-urgent", "-raised")[:3],
        "moves": Move.objects.select_related("tenant", "source", "target")[:5],
        "periods": PERIODS,
        "period": period,
        "measures": MEASURES,
        "measure": measure,
        "charts": [chart, top_consumers(period, second, MEASURES[second])[0]],
        "top": top,
    }


class Console(admin.AdminSite):
    site_header = site_title = "Operator console"

    def has_permission(self, request: HttpRequest) -> bool:
        return self._is_operator(request) and not _lacks_second_factor(request.user)

    def _is_operator(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and request.user.has_perm("tenants.view_console")

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Leave signing in to the site, which has the rate limits and the second factor."""
        destination = request.GET.get("next")
        if not (destination and url_has_allowed_host_and_scheme(destination, None)):
            destination = reverse("console:index")
        if not request.user.is_authenticated:
            return redirect_to_login(destination)
        if not self._is_operator(request):
            raise PermissionDenied("The console is for staff who have tenants.view_console.")
        if _lacks_second_factor(request.user):
            context = {"title": "Two-factor login is required", "is_nav_sidebar_enabled": False}
            url = resolve_url(str(account_pages().second_factor_url))
            page = self.page(request, "second_factor", url=url, **context)
            page.status_code = 403
            return page
        return redirect(destination)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        raise PermissionDenied("Change your password in your account's settings.")

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        return self.page(request, "overview", title="Overview", **overview(request))

    def planner(self, request: HttpRequest) -> TemplateResponse:
        about = "What a fleet would cost on each isolation model, by the price sheet."
        return self.page(request, "planner", title="Planner", about=about, **planner(request))

    def get_urls(self) -> Any:
        page = path("planner/", self.admin_view(self.planner), name="planner")
        return [page, *super().get_urls()]

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("console:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request)
        models = {model["object_name"]: model for app in apps for model in app["models"]}
        return [
            {"name": name, "models": [models[key] | {"name": titles[key]} for key in titles]}
            for name, titles in SECTIONS.items()
            if models
        ]

    def page(self, request: HttpRequest, name: str, **context: Any) -> TemplateResponse:
        request.current_app = self.name
        template = f"tenants/operations/console/{name}.html"
        return TemplateResponse(request, template, self.each_context(request) | context)


def _lacks_second_factor(user: Any) -> bool:
    required = Operations.get().console_second_factor and account_pages().second_factor_url
    return bool(required) and not profile_of(user).has_second_factor


console = Console(name="console")
