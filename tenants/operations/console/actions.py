"""What an operator can do. Each docstring is shown on the page that asks for confirmation."""

from typing import Any

from django import forms
from pydantic import ValidationError

from tenants import provisioning
from tenants.background import queue
from tenants.lifecycle import suspension
from tenants.models import Job, Move, Pool, Tenant
from tenants.moves.actions import cancel_move, start_move
from tenants.operations import advisor, drains
from tenants.operations.console.listing import Action
from tenants.operations.cost.estimates import Estimate
from tenants.operations.models import Finding
from tenants.tiers import Throughput, all_tiers, get_tier
from tenants.workspaces import plans
from tenants.workspaces.audit import record
from tenants.workspaces.models import PlanRequest

MOVE = "tenants.move_tenant"
SUSPEND = "tenants.suspend_tenant"
DECIDE = "tenants.decide_plan"
CAPACITY = "tenants.change_capacity"
RETRY = "tenants.retry_task"


# Each form finds the subject of its action in initial["row"].
class MoveForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        home = self.initial["row"].route.source
        estimate = Estimate(home)
        now = estimate.here()
        choices = [
            (
                tier.name,
                f"{tier.label}: {tier.model.description} "
                f"(about {estimate.on(tier) - now:+,.2f} a month)",
            )
            for tier in all_tiers()
            if tier.name != home.tier
        ]
        self.fields["tier"] = forms.ChoiceField(
            label="Plan", choices=choices, widget=forms.RadioSelect
        )


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=200, required=False, help_text="Its people will see this.")


class BucketForm(forms.Form):
    bucket = forms.IntegerField(
        min_value=1, max_value=5, required=False, help_text="Empty for none."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["bucket"] = self.initial["row"].route.source.throughput_bucket


class ThroughputForm(forms.Form):
    mode = forms.ChoiceField(choices=[("autoscale", "Autoscale, up to"), ("manual", "Manual")])
    units = forms.IntegerField(label="Request units a second")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        site = self.initial["row"]
        if isinstance(site, Tenant):
            site = site.route.source
        self.initial["mode"] = "autoscale" if site.autoscale else "manual"
        self.initial["units"] = site.throughput

    def clean(self) -> dict[str, Any] | None:
        if self.errors:
            return None
        try:
            return {"throughput": Throughput(**self.cleaned_data)}
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise forms.ValidationError(f"{problem[0].upper()}{problem[1:]}.") from error


def move(tenant: Tenant, by: Any, tier: str) -> str:
    """People keep working while it moves. You can cancel until it starts switching over."""
    return _moving(start_move(tenant, tier, by=by), by)


def follow(finding: Finding, by: Any) -> str:
    """Move the workspace as the advisor recommends. People keep working while it moves."""
    return _moving(advisor.follow(finding, by=by), by)


def cancel(move: Move, by: Any) -> str:
    """The workspace stays where it is, and the copy made so far is discarded."""
    cancel_move(move)
    return _told(move.tenant, "cancelled", f"Cancelled the move to {move.to_tier.capitalize()}", by)


def suspend(tenant: Tenant, by: Any, reason: str) -> str:
    """Its members and tokens are shut out and its tasks wait. Owners can still export."""
    suspension.suspend(tenant, reason, by=by)
    return f"Suspended {tenant}"


def resume(tenant: Tenant, by: Any) -> str:
    """Its members and tokens work again."""
    suspension.resume(tenant, by=by)
    return f"Resumed {tenant}"


def approve(request: PlanRequest, by: Any) -> str:
    """The workspace starts moving to the plan that its owner asked for."""
    plans.approve(request, by=by)
    return f"Approved {request.tier.capitalize()} for {request.tenant}"


def decline(request: PlanRequest, by: Any, reason: str) -> str:
    """The workspace stays on its plan, and its owners are told why."""
    plans.decline(request, by=by, note=reason)
    return f"Declined {request.tier.capitalize()} for {request.tenant}"


def own_throughput(tenant: Tenant, by: Any, throughput: Throughput) -> str:
    """The provisioning worker makes the change, and shows it here once Azure confirms it."""
    provisioning.set_throughput(tenant.route.source, throughput)
    return _told(tenant, "throughput", f"Asked for a throughput of {throughput}", by)


def pool_throughput(pool: Pool, by: Any, throughput: Throughput) -> str:
    """The provisioning worker makes the change, and shows it here once Azure confirms it."""
    provisioning.set_throughput(pool, throughput)
    return f"Asked for a throughput of {throughput}"


def bucket(tenant: Tenant, by: Any, bucket: int | None) -> str:
    """Cosmos DB caps each bucket at a part of the container's throughput, set in Azure."""
    provisioning.set_bucket(tenant.route.source, bucket)
    return _told(tenant, "bucket", f"Set the throughput bucket to {bucket or 'none'}", by)


def drain(pool: Pool, by: Any) -> str:
    """The pool takes no more workspaces, and those in it move to others of their plan, live."""
    drains.start_drain(pool, by=by)
    return f"Started draining {pool}"


def reopen(pool: Pool, by: Any) -> str:
    """The pool takes workspaces again. Moves that are under way carry on."""
    drains.stop_drain(pool)
    return f"Reopened {pool}"


def retry(job: Job, by: Any) -> str:
    """The job runs again, with the same arguments."""
    queue.retry(job)
    return f"Retried {job}"


def _moving(move: Move, by: Any) -> str:
    return _told(move.tenant, "moved", f"Started a move to {move.to_tier.capitalize()}", by)


def _told(tenant: Tenant, verb: str, done: str, by: Any) -> str:
    """Put it in the workspace's own audit log too."""
    record(tenant, f"operator.{verb}", done, by=by)
    return done


def _home_where(test: Any) -> Any:
    return lambda tenant: hasattr(tenant, "route") and test(tenant.route.source)


ON_TENANT = [
    Action("Move", move, MOVE, _home_where(bool), MoveForm),
    Action("Suspend", suspend, SUSPEND, lambda tenant: not tenant.suspended, ReasonForm),
    Action("Resume", resume, SUSPEND, lambda tenant: tenant.suspended),
    Action(
        "Change throughput",
        own_throughput,
        CAPACITY,
        _home_where(lambda home: home.throughput and home.model.throughput_of == "placement"),
        ThroughputForm,
    ),
    Action(
        "Set bucket",
        bucket,
        CAPACITY,
        _home_where(lambda home: get_tier(home.tier).has_buckets),
        BucketForm,
    ),
]
ON_FINDING = [Action("Move", follow, MOVE, lambda finding: finding.tier and not finding.ended)]
ON_MOVE = [Action("Cancel move", cancel, MOVE, lambda move: move.can_cancel)]
ON_PLAN_REQUEST = [
    Action("Approve", approve, DECIDE, lambda request: not request.decided),
    Action("Decline", decline, DECIDE, lambda request: not request.decided, ReasonForm),
]
ON_POOL = [
    Action(
        "Change throughput",
        pool_throughput,
        CAPACITY,
        lambda pool: pool.throughput and pool.model.throughput_of == "pool",
        ThroughputForm,
    ),
    Action("Drain", drain, CAPACITY),
    Action("Reopen", reopen, CAPACITY, lambda pool: not pool.is_open),
]
ON_JOB = [Action("Retry", retry, RETRY, lambda job: job.failed)]
