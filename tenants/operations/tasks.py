"""What the scheduler does for operations."""

from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from tenants.background import for_each_tenant, periodic
from tenants.operations import advisor
from tenants.operations.advisor import balancer
from tenants.operations.cost.capacity import note_reservations
from tenants.operations.cost.charges import update_statements
from tenants.operations.drains import advance_drain
from tenants.operations.models import Drain, Statement, Usage
from tenants.operations.usage_scan import changed_and_due, request_scan
from tenants.operations.valet import keys  # noqa: F401  # registers its task and actions

KEPT = {
    Usage.Span.MOMENT: timedelta(minutes=30),
    Usage.Span.HOUR: timedelta(days=8),
    Usage.Span.DAY: timedelta(days=400),
}
# The wait before a statement is recalculated, for each line: most of an hour for 100,000.
REST_A_CHARGE = timedelta(milliseconds=30)


@for_each_tenant(20, where=changed_and_due)
def count_what_is_stored() -> None:
    request_scan()


@periodic(60)
def forget_old_usage() -> None:
    for span, kept in KEPT.items():
        Usage.objects.filter(span=span, start__lt=timezone.now() - kept).delete()


@periodic(300)
def note_capacity_held() -> None:
    note_reservations(timezone.now())


@periodic(60)
def keep_charges_current() -> None:
    latest = Statement.objects.first()
    if not latest or latest.calculated + REST_A_CHARGE * latest.charge_set.count() < timezone.now():
        recalculate_charges()


@shared_task
def recalculate_charges() -> None:
    update_statements(timezone.now())


@periodic(5)
def advance_drains() -> None:
    for drain in Drain.objects.all():
        advance_drain(drain)


periodic(15)(advisor.review_load)
periodic(3600)(advisor.review_size_and_idleness)
periodic(60)(balancer.measure_pools)
periodic(60)(balancer.relieve_pools)
periodic(3600)(balancer.retire_pools)
