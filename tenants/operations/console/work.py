"""Work that is waiting or has failed, and what operators have done."""

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db.models import F
from django.template.defaultfilters import linebreaksbr

from tenants.models import Job, Operation
from tenants.operations.console import actions
from tenants.operations.console.listing import Listing, link_to
from tenants.operations.console.site import console


@admin.register(Job, site=console)
class JobList(Listing):
    """Failed jobs come first. A cause gives the kind of error and its place, never content."""

    list_display = ["works_on", "task", "status", "created", "attempts", "why"]
    list_filter = ["queue"]
    list_select_related = ["tenant"]
    search_fields = ["tenant__slug", "subject", "task"]
    ordering = [F("failed").desc(nulls_last=True), "-attempts", "due"]
    row_actions = actions.ON_JOB

    def works_on(self, job: Job) -> str | None:
        return link_to(job.tenant.pk, job.tenant.slug) if job.tenant else job.subject

    def status(self, job: Job) -> str:
        return "Failed" if job.failed else "Waiting" if job.lane is None else "Running"

    @admin.display(description="Cause")
    def why(self, job: Job) -> str:
        return linebreaksbr(job.cause)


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
