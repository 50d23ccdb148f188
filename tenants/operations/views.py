"""A workspace's use against its limits."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tenants import quotas
from tenants.context import current_tenant, current_tier
from tenants.models import Role
from tenants.operations.history import PERIODS, History, period_named
from tenants.operations.models import Footprint
from tenants.web.permissions import requires


@requires(Role.ADMIN)
def usage(request: HttpRequest) -> HttpResponse:
    tenant, tier = current_tenant(), current_tier()
    history = History(tenant, period_named(request.GET.get("period")))
    rate = None if tenant.unlimited else tier.request_rate
    budget = tier if rate else None
    busiest = max(history.values("requests")) / history.period.span
    context = {
        "tier": tier,
        "budget": budget,
        "near_budget": rate and busiest >= quotas.NEARLY_FULL * rate,
        "allowances": quotas.allowances(tier),
        "footprint": Footprint.objects.filter(tenant=tenant).exclude(counted=None).first(),
        "periods": PERIODS,
        "period": history.period,
        "rejected": int(history.total("rejected")),
        "charts": history.charts(budget),
    }
    return render(request, "tenants/operations/usage.html", context)
