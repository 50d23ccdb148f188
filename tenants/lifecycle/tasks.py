"""Queue the lifecycle work that has come due."""

from django.db.models import Q
from django.utils import timezone

from tenants.background import periodic
from tenants.indexes import replay_strikes
from tenants.lifecycle import backup_restores, backups, restores  # noqa: F401  # they have tasks
from tenants.lifecycle.backfills import start_backfills
from tenants.lifecycle.creation import resume_preparations
from tenants.lifecycle.erasure import erase
from tenants.lifecycle.exports import discard_export
from tenants.models import Operation, Tenant

AT_ONCE = 100


@periodic(10)
def start_due_work() -> None:
    replay_strikes()
    resume_preparations()

    kind, now = Operation.Kind, timezone.now()
    expired = Operation.objects.filter(expires__lte=now)
    expired.filter(kind__in=[kind.BACKFILL, kind.COPY]).delete()

    exports = expired.filter(kind=kind.EXPORT).select_related("tenant")
    for export in exports.exclude(tenant__in=discard_export.busy_tenants())[:AT_ONCE]:
        discard_export.schedule(export.tenant, 0, export.pk)

    deletions = Operation.objects.filter(Q(ended=None) | Q(expires__lte=now), kind=kind.DELETION)
    due = Tenant.objects.filter(Q(delete_after__lte=now) | Q(pk__in=deletions.values("tenant")))
    # Blocked ones last, so that they hold up no other.
    for tenant in due.exclude(pk__in=erase.busy_tenants()).order_by("deletion_problem")[:AT_ONCE]:
        erase.schedule(tenant, 0)

    start_backfills()
