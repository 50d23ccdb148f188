"""Usage, charges, the advisor's findings and valet keys."""

import uuid
from decimal import Decimal

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from tenants.models import Job, Membership, Placement, Pool, Route, Tenant, subject_of


class Usage(models.Model):
    """What a tenant used in one span of time. Every count is kept at all three lengths of span."""

    class Span(models.IntegerChoices):
        MOMENT = 10
        HOUR = 3600
        DAY = 86_400

    # Unconstrained, so that one deleted tenant cannot fail a batch of everyone's counts.
    tenant = models.ForeignKey(
        Tenant, models.CASCADE, db_constraint=False, db_index=False, related_name="usage"
    )
    # The id of the placement used. Empty for upkeep, such as a move or a purge.
    placement = models.CharField(max_length=12, blank=True)
    span = models.PositiveIntegerField(choices=Span)
    start = models.DateTimeField()

    # Requests served and the time they took, then replies of 429, 500 and 503.
    requests = models.BigIntegerField(default=0)
    request_seconds = models.FloatField(default=0)
    rejected = models.BigIntegerField(default=0)
    errors = models.BigIntegerField(default=0)
    unavailable = models.BigIntegerField(default=0)

    # Round trips to any store, the time they took, and the store's own replies.
    calls = models.BigIntegerField(default=0)
    call_seconds = models.FloatField(default=0)
    commits = models.BigIntegerField(default=0)
    entities = models.BigIntegerField(default=0)
    store_429 = models.BigIntegerField(default=0)
    store_500 = models.BigIntegerField(default=0)
    store_503 = models.BigIntegerField(default=0)

    # What Cosmos DB, Table Storage and Blob Storage bill by.
    request_units = models.FloatField(default=0)
    transactions = models.BigIntegerField(default=0)
    blob_operations = models.BigIntegerField(default=0)
    # The part of the request units, or else of the entities, that fell on the busiest partition.
    hottest = models.FloatField(default=0)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_usage"
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "span", "start", "placement"], name="one_usage_a_span"
            )
        ]
        indexes = [models.Index(fields=["span", "start"], name="usage_by_time")]

    def __str__(self) -> str:
        return f"Usage from {self.start}"


COUNTERS = [
    field.name
    for field in Usage._meta.fields
    if field.has_default() and isinstance(field, models.BigIntegerField | models.FloatField)
]


class Footprint(models.Model):
    """What a tenant has stored, as last counted."""

    tenant = models.OneToOneField(
        Tenant, models.CASCADE, primary_key=True, db_constraint=False, related_name="footprint"
    )
    documents = models.BigIntegerField(default=0)
    bytes = models.BigIntegerField(default=0)
    files = models.BigIntegerField(default=0)
    file_bytes = models.BigIntegerField(default=0)
    # The bytes in its fullest partition.
    largest = models.BigIntegerField(default=0)
    # By the name of each Quota, how much of it is used.
    quotas = models.JSONField(default=dict, blank=True)
    counted = models.DateTimeField(null=True, blank=True)
    # It is scanned again when it has changed and is due. `census` is set while a scan runs.
    changed = models.BooleanField(default=True)
    due = models.DateTimeField(default=timezone.now)
    census = models.JSONField(null=True, blank=True)
    # By quota, the amount that its owners were last warned of having reached.
    warned = models.JSONField(default=dict, blank=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_footprint"

    def __str__(self) -> str:
        return f"{self.documents} documents"


class Price(models.Model):
    """A line of the price sheet. tenants.operations.cost.prices has the items and defaults."""

    item = models.CharField(primary_key=True, max_length=40)
    amount = models.DecimalField(
        max_digits=12, decimal_places=6, validators=[MinValueValidator(Decimal(0))]
    )

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_price"

    def __str__(self) -> str:
        return self.item


class Held(models.Model):
    """Capacity that was held in a month, and is paid for whether or not it was used."""

    month = models.DateField()
    # A pool's name or a placement's id.
    resource = models.CharField(max_length=40)
    item = models.CharField(max_length=40)
    quantity = models.FloatField(default=0)
    # The last hour in `quantity`, and what that hour has added so far.
    hour = models.DateTimeField()
    level = models.FloatField(default=0)

    class Meta:
        abstract = True


class Reservation(Held):
    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_reservation"
        constraints = [
            models.UniqueConstraint(fields=["month", "resource", "item"], name="one_reservation")
        ]

    def __str__(self) -> str:
        return f"{self.item} of {self.resource}"


class Share(Held):
    """A tenant's part of a reservation, summed over the hours in which the tenant was there."""

    # Like a charge, it outlasts the tenant.
    tenant_id = models.UUIDField()
    workspace = models.CharField(max_length=40)
    tier = models.CharField(max_length=40)
    # The tenant's use in `hour`.
    weight = models.FloatField(default=0)

    class Meta:
        app_label = "tenants_operations"
        constraints = [
            models.UniqueConstraint(
                fields=["month", "resource", "item", "tenant_id"], name="one_share"
            )
        ]

    def __str__(self) -> str:
        return f"{self.workspace} on {self.resource}"


class Statement(models.Model):
    month = models.DateField(primary_key=True)
    # Once this is past the month's end, its charges never change.
    calculated = models.DateTimeField()

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_statement"
        ordering = ["-month"]

    def __str__(self) -> str:
        return f"{self.month:%B %Y}"


def _money() -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(max_digits=15, decimal_places=6, default=Decimal(0))


class Charge(models.Model):
    """What one tenant's use of one resource cost in a month. It outlasts the tenant."""

    statement = models.ForeignKey(Statement, models.CASCADE, verbose_name="month")
    # Both are empty for capacity that nobody was placed on.
    tenant_id = models.UUIDField(null=True, db_index=True)
    workspace = models.CharField(max_length=40, blank=True)
    tier = models.CharField(max_length=40, blank=True)
    # A pool's name, a placement's id, or "upkeep".
    resource = models.CharField(max_length=40)
    # Its use of the resource, in request units or else entities, and its part of the capacity.
    weight = models.FloatField(default=0)
    share = models.FloatField(default=0)
    requests = models.BigIntegerField(default=0)
    request_units = models.FloatField(default=0)
    transactions = models.BigIntegerField(default=0)
    capacity = _money()
    operations = _money()
    storage = _money()
    total = _money()

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_charge"

    def __str__(self) -> str:
        return f"{self.workspace} on {self.resource}"


class Finding(models.Model):
    """Something the advisor saw. It is kept for a while after it has ended."""

    class Kind(models.TextChoices):
        DOMINANT = "dominant", "Dominates its pool"
        HOT_PARTITION = "hot_partition", "Partition near its throughput target"
        LARGE_PARTITION = "large_partition", "Partition near 20 GB"
        FULL_ACCOUNT = "full_account", "Account near its limit"
        IDLE = "idle", "Idle dedicated capacity"

    kind = models.CharField(max_length=20, choices=Kind)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="findings")
    # The id of the placement that it is about. The advice lapses when the tenant leaves that.
    placement = models.CharField(max_length=12)
    evidence = models.TextField()
    advice = models.TextField()
    # Where to move the tenant, if a move would help, and the cost of a month before and after.
    tier = models.CharField(max_length=40, blank=True)
    cost_now = models.FloatField()
    cost_after = models.FloatField()
    raised = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_finding"
        ordering = ["-raised"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "placement"], condition=models.Q(ended=None), name="one_finding"
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def cost_change(self) -> float:
        return self.cost_after - self.cost_now

    @property
    def moving(self) -> bool:
        return not self.ended and self.tenant.moves.filter(ended=None).exists()

    @property
    def can_follow(self) -> bool:
        there = Route.objects.filter(tenant=self.tenant_id, source=self.placement)
        return bool(self.tier) and not self.ended and not self.moving and there.exists()


class Decision(models.Model):
    """What the balancer did, would have done, or could not do."""

    class Outcome(models.TextChoices):
        DONE = "done", "Carried out"
        DRY_RUN = "dry_run", "Dry run"
        REFUSED = "refused", "Refused"

    made = models.DateTimeField(default=timezone.now, db_index=True)
    outcome = models.CharField(max_length=20, choices=Outcome)
    tenant = models.ForeignKey(Tenant, models.SET_NULL, related_name="+", null=True, blank=True)
    # Pools by name, since the decision outlasts them.
    pool = models.CharField(max_length=40)
    target = models.CharField(max_length=40, blank=True)
    summary = models.TextField()
    # What it adds to a month's cost, at most.
    monthly = models.FloatField(default=0)

    class Meta:
        app_label = "tenants_operations"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.summary


class Drain(models.Model):
    """A closed pool whose tenants are being moved out, a few at a time."""

    pool = models.OneToOneField(Pool, models.CASCADE, primary_key=True, related_name="drain")
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, related_name="+", null=True, blank=True
    )
    requested = models.DateTimeField(default=timezone.now)
    # The balancer's drains fill only the pools that there are.
    automatic = models.BooleanField(default=False)
    # The last tenant tried in this sweep, and why one could not go.
    cursor = models.UUIDField(null=True, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_drain"

    def __str__(self) -> str:
        return f"Drain of {self.pool_id}"


class ValetKey(models.Model):
    """A grant of direct, read-only access to a tenant's table rows."""

    # On a table of the tenant's own, this also names the key's stored access policy.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="valet_keys")
    placement = models.ForeignKey(Placement, models.CASCADE, related_name="+")
    issued_by = models.ForeignKey(Membership, models.SET_NULL, related_name="+", null=True)
    purpose = models.CharField(max_length=100)
    issued = models.DateTimeField(default=timezone.now)
    expires = models.DateTimeField(db_index=True)
    revoked = models.BooleanField(default=False)
    # Set once, so that a repeated job cannot show the URL a second time.
    signed = models.BooleanField(default=False)
    # The signed URL, encrypted, from when the worker makes it until its one showing.
    sealed = models.TextField(blank=True)

    class Meta:
        app_label = "tenants_operations"
        db_table = "tenants_valetkey"
        ordering = ["-issued"]

    def __str__(self) -> str:
        return self.id.hex

    @property
    def revocable(self) -> bool:
        """A table holds five policies, far too few for all the tenants that share one."""
        return not self.placement.model.shared

    @property
    def job(self) -> Job | None:
        """Return the job that has yet to sign the key, or to withdraw its policy."""
        return Job.objects.filter(subject=subject_of(self)).first()

    @property
    def expired(self) -> bool:
        return self.expires <= timezone.now()
