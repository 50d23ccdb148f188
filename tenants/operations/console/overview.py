"""The console's first page: what needs attention, and who uses the most."""

from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest

from tenants.models import Account, Job, Move, Route
from tenants.operations.advisor import URGENT
from tenants.operations.history import PERIODS, period_named, top_consumers
from tenants.operations.models import Finding
from tenants.tiers import all_tiers
from tenants.workspaces.models import PlanRequest

MEASURES = {
    "requests": "Requests served",
    "rejected": "Requests over budget",
    "entities": "Records read and written",
    "request_units": "Request units",
    "transactions": "Table transactions",
}


def overview(request: HttpRequest) -> dict[str, Any]:
    period = period_named(request.GET.get("period"))
    measure = request.GET.get("by", "")
    measure = measure if measure in MEASURES else "requests"
    chart, top = top_consumers(period, measure, MEASURES[measure])
    second = "requests" if measure == "rejected" else "rejected"
    on_tier = dict(Route.objects.values_list("source__tier").annotate(Count("pk")))
    findings = Finding.objects.filter(ended=None).select_related("tenant")
    return {
        "tiers": [(tier.label, on_tier.get(tier.name, 0)) for tier in all_tiers()],
        "workspaces": sum(on_tier.values()),
        "approvals": PlanRequest.objects.filter(state=PlanRequest.State.PENDING).count(),
        "failed_jobs": Job.objects.filter(overdue=None).count(),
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
