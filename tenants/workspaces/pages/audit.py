"""The audit log."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from tenants.context import current_tenant
from tenants.models import Role
from tenants.web.permissions import requires

TOPICS = ["member", "invitation", "token", "plan", "export", "deletion", "workspace", "operator"]


@requires(Role.ADMIN)
def audit(request: HttpRequest) -> HttpResponse:
    events = current_tenant().audit_events.all()
    if (topic := request.GET.get("topic")) in TOPICS:
        events = events.filter(action__startswith=f"{topic}.")
    page = Paginator(events, 50).get_page(request.GET.get("page"))
    context = {"page": page, "topics": TOPICS, "topic": topic if topic in TOPICS else None}
    return render(request, "tenants/settings/audit.html", context)
