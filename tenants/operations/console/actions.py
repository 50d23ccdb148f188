"""What an operator can do. Each docstring is shown on the page that asks for confirmation."""

from typing import Any, cast

from django import forms
from django.utils.html import escape
from pydantic import ValidationError

from storage_backends import Unavailable
from tenants import provisioning
from tenants.background import queue
from tenants.errors import Refused
from tenants.lifecycle import backups, suspension
from tenants.lifecycle.backup_restores import request_restore
from tenants.models import Job, Membership, Move, Placement, Pool, Role, Tenant
from tenants.moves.actions import cancel_move, start_move
from tenants.operations import advisor, drains
from tenants.operations.console.listing import Action
from tenants.operations.cost.estimates import Estimate
from tenants.operations.models import Finding
from tenants.provisioning import regions_of
from tenants.provisioning.pools import as_set_on
from tenants.tiers import Throughput, Tier, all_tiers, get_tier
from tenants.workspaces import plans
from tenants.workspaces.audit import record
from tenants.workspaces.models import PlanRequest

MOVE = "tenants.move_tenant"
SUSPEND = "tenants.suspend_tenant"
DECIDE = "tenants.decide_plan"
CAPACITY = "tenants.change_capacity"
RETRY = "tenants.retry_task"
RESTORE = "tenants.restore_tenant"


# Each form finds the subject of its action in initial["row"].
class LossForm(forms.Form):
    """Asks for confirmation, once it knows of something that the move would take away."""

    def ask_about(self, home: Placement, tier: Tier) -> None:
        regions = regions_of(tier)
        region = home.region if home.region in regions else next(iter(regions), "")
        lost = [f"An owner must agree: “{loss}”" for loss in plans.losses(home, tier, region)]
        # A workspace may be on a tier that has since been taken out of the settings.
        was = next((each for each in all_tiers() if each.name == home.tier), tier)
        if home.model.throughput_of == "placement" and as_set_on(home, was) != was:
            lost.append(f"Its {home.throughput:,} RU/s give way to what {tier.label} has.")
        if home.throughput_bucket not in (None, was.throughput_bucket, tier.throughput_bucket):
            lost.append(f"It leaves throughput bucket {home.throughput_bucket}.")
        self.lost = " ".join(lost)
        if lost:
            self.fields["confirmed"] = forms.MultipleChoiceField(
                label=self.lost,
                label_suffix="",
                # The tier, so that a tick for one plan does not carry over to another.
                choices=[(tier.name, f"Move to {tier.label} all the same")],
                widget=forms.CheckboxSelectMultiple,
                error_messages=dict.fromkeys(["required", "invalid_choice"], "Confirm to go on."),
            )

    def clean(self) -> dict[str, Any]:
        confirmed = self.cleaned_data.pop("confirmed", None)
        return self.cleaned_data | {"lost": self.lost if confirmed else ""}


class FollowForm(LossForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        finding = self.initial["row"]
        self.ask_about(finding.tenant.route.source, get_tier(finding.tier))


class MoveForm(LossForm):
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
        if (chosen := self.data.get("tier")) in dict(choices):
            self.ask_about(home, get_tier(chosen))


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=200, required=False, help_text="Its people will see this.")


class OperatorRestoreForm(forms.Form):
    backup = forms.ChoiceField()
    slug = forms.CharField(label="New address", max_length=40)
    # Only one of its own, since naming any other would be a way into its content.
    owner = forms.ModelChoiceField(Membership.objects.none(), empty_label=None)
    with_members = forms.BooleanField(label="With its members", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        tenant, fields = self.initial["row"], cast(Any, self.fields)
        fields["owner"].queryset = tenant.memberships.filter(role=Role.OWNER)
        try:
            fields["backup"].choices = [
                (each.id, f"{each.taken:%-d %B %Y, %H:%M} UTC, {each.records:,} records")
                for each in backups.backups_of(tenant)
            ]
        except Unavailable as error:
            fields["backup"].help_text = f"Its backups cannot be read. {escape(error)}"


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


def move(tenant: Tenant, by: Any, tier: str, lost: str) -> str:
    """People keep working while it moves. You can cancel until it starts switching over."""
    return _moving(start_move(tenant, tier, by=by), by, lost)


def follow(finding: Finding, by: Any, lost: str) -> str:
    """Move the workspace as the advisor recommends. People keep working while it moves."""
    return _moving(advisor.follow(finding, by=by), by, lost)


def cancel(move: Move, by: Any) -> str:
    """The workspace stays where it is, and the copy made so far is discarded."""
    cancel_move(move)
    return _told(move.tenant, "cancelled", f"Cancelled the move to {move.to_tier.capitalize()}", by)


def suspend(tenant: Tenant, by: Any, reason: str) -> str:
    """Its members and tokens are shut out and its tasks wait. Owners can still export."""
    suspension.suspend(tenant, reason, by=by)
    return _because(f"Suspended {tenant}", reason)


def resume(tenant: Tenant, by: Any) -> str:
    """Its members and tokens work again."""
    suspension.resume(tenant, by=by)
    return f"Resumed {tenant}"


def back_up(tenant: Tenant, by: Any) -> str:
    """A worker backs it up, unless it is unchanged since its last backup. People keep working."""
    backups.back_up.enqueue(tenant)
    return _told(tenant, "backup", "Asked for a backup", by)


def restore(tenant: Tenant, by: Any, slug: str, **choices: Any) -> str:
    """A worker makes a new workspace on the same plan from the backup. This one stays as it is."""
    request_restore(slug=slug, tier=tenant.route.source.tier, by=by, **choices)
    return f"Started restoring the backup {choices['backup']} as {slug}"


def approve(request: PlanRequest, by: Any) -> str:
    """The workspace starts moving to the plan that its owner asked for."""
    plans.approve(request, by=by)
    return f"Approved {request.tier.capitalize()} for {request.tenant}"


def decline(request: PlanRequest, by: Any, reason: str) -> str:
    """The workspace stays on its plan, and its owners are told why."""
    plans.decline(request, by=by, note=reason)
    return _because(f"Declined {request.tier.capitalize()} for {request.tenant}", reason)


def own_throughput(tenant: Tenant, by: Any, throughput: Throughput) -> str:
    """The provisioning worker makes the change, and shows it here once Azure confirms it."""
    _refuse_while_moving(tenant)
    provisioning.set_throughput(tenant.route.source, throughput)
    return _told(tenant, "throughput", f"Asked for a throughput of {throughput}", by)


def pool_throughput(pool: Pool, by: Any, throughput: Throughput) -> str:
    """The provisioning worker makes the change, and shows it here once Azure confirms it."""
    provisioning.set_throughput(pool, throughput)
    return f"Asked for a throughput of {throughput}"


def bucket(tenant: Tenant, by: Any, bucket: int | None) -> str:
    """Cosmos DB caps each bucket at a part of the container's throughput, set in Azure."""
    _refuse_while_moving(tenant)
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


def remove(pool: Pool, by: Any) -> str:
    """The pool's database, table or file is deleted, if its store too shows that it is empty."""
    return f"Removed {pool}" if provisioning.remove_pool(pool) else f"Started removing {pool}"


def retry(job: Job, by: Any) -> str:
    """The job runs again, with the same arguments."""
    queue.retry(job)
    return f"Retried {job}"


def _moving(move: Move, by: Any, lost: str) -> str:
    done = f"Started a move to {move.to_tier.capitalize()}"
    return _told(move.tenant, "moved", f"{done}, having confirmed ({lost})" if lost else done, by)


def _because(done: str, reason: str) -> str:
    return f"{done}: {reason.rstrip('.')}" if reason else done


def _told(tenant: Tenant, verb: str, done: str, by: Any) -> str:
    """Put it in the workspace's own audit log too."""
    record(tenant, f"operator.{verb}", done, by=by)
    return done


def _refuse_while_moving(tenant: Tenant) -> None:
    if tenant.moves.filter(ended=None).exists():
        raise Refused("This workspace is moving, and would leave the change behind. Wait for that.")


def _home_where(test: Any) -> Any:
    return lambda tenant: hasattr(tenant, "route") and test(tenant.route.source)


ON_TENANT = [
    Action("Move", move, MOVE, _home_where(bool), MoveForm),
    Action("Suspend", suspend, SUSPEND, lambda tenant: not tenant.suspended, ReasonForm),
    Action("Resume", resume, SUSPEND, lambda tenant: tenant.suspended),
    Action("Back up", back_up, RESTORE, _home_where(bool)),
    Action("Restore", restore, RESTORE, _home_where(bool), OperatorRestoreForm),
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
ON_FINDING = [Action("Move", follow, MOVE, lambda finding: finding.can_follow, FollowForm)]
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
    Action("Drain", drain, CAPACITY, lambda pool: pool.used),
    Action("Remove", remove, CAPACITY, lambda pool: not pool.used),
    Action("Reopen", reopen, CAPACITY, lambda pool: not pool.is_open),
]
ON_JOB = [Action("Retry", retry, RETRY, lambda job: job.failed)]
