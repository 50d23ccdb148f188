"""Work outside requests: one leased job queue, and the tasks, sweeps and schedules that use it."""

from tenants.background.jobs import STEP, Again, tenant_task, upkeep_task
from tenants.background.schedule import for_each_tenant, periodic

__all__ = ["STEP", "Again", "for_each_tenant", "periodic", "tenant_task", "upkeep_task"]
