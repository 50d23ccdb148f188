"""Work that is waiting or has failed, and what operators have done."""

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db.models import F
from django.template.defaultfilters import linebreaksbr

from tenants.models.background import QueuedTask
from tenants.models.lifecycle import Operation
from tenants.models.management import ManagementJob
from tenants.operations.console import actions
from tenants.operations.console.listing import Listing
from tenants.operations.console.site import console


@admin.register(QueuedTask, site=console)
class Tasks(Listing):
    """Failed tasks come first. A cause gives the kind of error and its place, never content."""

    list_display = ["workspace_link", "task", "status", "created", "attempts", "why"]
    list_select_related = ["tenant"]
    search_fields = ["tenant__slug", "task"]
    ordering = [F("failed").desc(nulls_last=True), "-attempts", "due"]
    row_actions = actions.ON_TASK

    def status(self, task: QueuedTask) -> str:
        return "Failed" if task.failed else "Running" if task.started else "Waiting"

    @admin.display(description="Cause")
    def why(self, task: QueuedTask) -> str:
        return linebreaksbr(task.cause)


@admin.register(ManagementJob, site=console)
class Provisioning(Listing):
    """Work that waits for the provisioning worker, or that Azure refused."""

    list_display = ["key", "action", "asked", "status", "problem"]
    ordering = ["-failed", "asked"]

    def status(self, job: ManagementJob) -> str:
        return "Failed" if job.failed else "Waiting"


@admin.register(Operation, site=console)
class OperationList(Listing):
    """Exports, restores, backfills and deletions, with the cause of any that failed."""

    list_display = ["workspace_link", "kind", "requested", "ended", "problem"]
    list_filter = ["kind", ("problem", admin.EmptyFieldListFilter)]
    list_select_related = ["tenant"]
    ordering = ["-requested"]


@admin.register(LogEntry, site=console)
class Audit(Listing):
    """Everything done in this console. Workspaces see what concerns them in their own logs."""

    list_display = ["action_time", "user", "subject", "what"]
    list_select_related = ["user"]
    search_fields = ["object_repr", "change_message"]

    def subject(self, entry: LogEntry) -> str:
        return entry.object_repr

    def what(self, entry: LogEntry) -> str:
        return entry.get_change_message()
