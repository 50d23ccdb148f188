"""What the catalog alone can tell. Each check raises Refused, naming the remedy."""

from django.db import transaction

from tenants.background.tasks import QUEUE
from tenants.errors import Refused
from tenants.models import Job, Pool, RoomLock, Route, Stage, Tenant
from tenants.models.tenants import overdue_for_backup
from tenants.provisioning.allocation import allocate
from tenants.provisioning.doctor.worker import wait_for
from tenants.provisioning.placements import provision_pool
from tenants.tiers import Tier, all_tiers


def check_tiers_in_use() -> None:
    known = [tier.name for tier in all_tiers()]
    strays = Route.objects.exclude(source__tier__in=known).values_list("source__tier", flat=True)
    if names := ", ".join(sorted(strays.distinct())):
        raise Refused(
            f"Workspaces are on tiers that the settings lack, and cannot be opened: {names}. Put "
            "those back, and move their workspaces before you remove them."
        )


def check_jobs() -> None:
    troubled = Job.objects.filter(queue=QUEUE).exclude(cause="").exclude(task__startswith="confirm")
    if problems := [f"{job}: {job.cause}" for job in troubled[:5]]:
        raise Refused(f"{' '.join(problems)} Mend what Azure names, and ask for the work again.")


def check_backups() -> None:
    overdue = Tenant.objects.filter(overdue_for_backup()).order_by("slug")
    if first := overdue.values_list("slug", "backup_problem")[:5]:
        names = ", ".join(f"{slug} ({problem})" if problem else slug for slug, problem in first)
        raise Refused(
            f"{overdue.count():,} overdue, such as {names}. See that Celery's scheduler and "
            "workers are running. `manage.py tenant backup SLUG` makes one, or says why it cannot."
        )
    partial = Tenant.objects.filter(state=Tenant.State.ACTIVE, backup_state__has_key="lost")
    if slugs := ", ".join(partial.order_by("slug").values_list("slug", flat=True)[:5]):
        raise Refused(
            f"The newest backups of {slugs} lack files that storage has lost or damaged. "
            "`manage.py tenant backup SLUG` names them."
        )


def check_room(tier: Tier) -> None:
    """Allocate a placement on the tier, and roll that back."""
    with transaction.atomic():
        allocate(Tenant.objects.create(slug="_doctor"), tier)
        transaction.set_rollback(True)


def check_pool(pool: Pool, timeout: float) -> None:
    def is_built() -> bool:
        pool.refresh_from_db()
        return provision_pool(pool) or pool.stage >= Stage.BUILT

    wait_for(is_built, timeout, "It is still being built. Run this again in a few minutes.")
    with transaction.atomic():
        RoomLock.take()
        used = Pool.objects.select_for_update().get(pk=pool.pk).used
        held = pool.placements.filter(stage__lt=Stage.RELEASED).count()
    if used != held:
        raise Refused(
            f"It counts {used} placements and the catalog has {held}, so some were deleted "
            f"without being released. Remove what they left in the store, and set `used` to {held}."
        )
