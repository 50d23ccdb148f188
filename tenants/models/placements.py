"""Where data lies: accounts hold pools, pools hold placements, and a route picks a placement."""

import secrets
import uuid

from django.db import models
from django.utils import timezone

from tenants.isolation import MODELS, Model
from tenants.models.tenants import Tenant

# The workload of accounts that are each for one tenant.
DEDICATED = "dedicated"


class Stage(models.IntegerChoices):
    """How much of a pool or placement exists in its store. It only goes forward."""

    RESERVED = 0
    BUILT = 10
    # The application's identity has been let in, which can be minutes after its role was assigned.
    REACHED = 20
    EMPTIED = 30
    RELEASED = 40


class Resource(models.Model):
    """A pool or a placement: everything needed to reach it in its store, except credentials."""

    engine = models.CharField(max_length=20)
    isolation = models.CharField(max_length=40)
    workload = models.CharField(max_length=40, default="shared")
    region = models.CharField(max_length=40, blank=True)
    # Accounts by name: the one for records, and the storage account for files.
    account = models.CharField(max_length=100, blank=True)
    files_account = models.CharField(max_length=100, blank=True)
    # Cosmos DB: the request units a second that it has or shares. Zero when serverless.
    throughput = models.PositiveIntegerField(default=0)
    autoscale = models.BooleanField(default=False)
    priorities = models.BooleanField(default=False)
    stage = models.PositiveSmallIntegerField(choices=Stage, default=Stage.RESERVED)
    staged = models.DateTimeField(default=timezone.now)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    @property
    def model(self) -> Model:
        return MODELS[self.engine, self.isolation]

    def advance(self, stage: Stage) -> bool:
        """Go on to a later stage, unless the row has changed stage since it was read."""
        now = timezone.now()
        unchanged = type(self)._default_manager.filter(pk=self.pk, stage=self.stage)
        if self.stage >= stage or not unchanged.update(stage=stage, staged=now):
            return False
        self.stage, self.staged = stage, now
        return True


class Pool(Resource):
    """Room for some placements of one model. Its name is that of its table, database or file."""

    name = models.CharField(primary_key=True, max_length=40)
    capacity = models.PositiveIntegerField()
    # Placements that have not been released, so move targets and retired ones too.
    used = models.PositiveIntegerField(default=0)
    is_open = models.BooleanField(default=True)
    # Its recent peak of use, where 1 is all that it can take. Zero unless an app measures it.
    load = models.FloatField(default=0)

    class Meta:
        ordering = ["created"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(used__lte=models.F("capacity")), name="pool_within_capacity"
            )
        ]
        indexes = [
            models.Index(
                fields=["engine", "isolation", "workload", "region"],
                condition=models.Q(used__lt=models.F("capacity")),
                name="pools_with_room",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def fill(self) -> float:
        return self.used / self.capacity


class AccountQuerySet(models.QuerySet["Account"]):
    def warm_pool(self) -> "AccountQuerySet":
        return self.filter(workload=DEDICATED, placement=None, is_open=True)


class Account(models.Model):
    """A Cosmos DB or storage account: for pools, for one tenant, or in the warm pool."""

    class Service(models.TextChoices):
        COSMOS = "cosmos", "Cosmos DB"
        STORAGE = "storage", "storage"

    class Origin(models.TextChoices):
        # In the settings, with its key.
        LISTED = "listed"
        # By `pool add`.
        REGISTERED = "registered"
        # By Freehold, which deletes no other kind.
        MADE = "made"

    service = models.CharField(max_length=20, choices=Service)
    name = models.CharField(max_length=100)
    origin = models.CharField(max_length=20, choices=Origin)
    region = models.CharField(max_length=40)
    workload = models.CharField(max_length=40)
    # Those of tenants.provisioning.accounts.Features that differ from the default.
    features = models.JSONField(default=dict, blank=True)
    # What its pools take when they are full, in `unit`.
    load = models.PositiveIntegerField(default=0)
    is_open = models.BooleanField(default=True)
    ready = models.BooleanField(default=False)
    placement = models.ForeignKey(
        "Placement", models.PROTECT, related_name="own_accounts", null=True, blank=True
    )

    objects = AccountQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["service", "name"], name="one_account_a_name")
        ]

    def __str__(self) -> str:
        return f"{self.get_service_display()} account {self.name}"

    @property
    def limit(self) -> int:
        return 500 if self.service == self.Service.COSMOS else 20_000

    @property
    def unit(self) -> str:
        return "databases and containers" if self.service == self.Service.COSMOS else "entities/s"


class RoomLock(models.Model):
    """One row, which a transaction locks before it takes room in a pool, account or quota."""

    def __str__(self) -> str:
        return "The lock on room"

    @classmethod
    def take(cls) -> None:
        cls.objects.select_for_update().get_or_create(pk=1)


class Inventory(models.Model):
    """The provisioning worker's list of the resource group. It lasts while someone waits for it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # By `service/account`: its tables, or each `database/container`.
    contents = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return f"Inventory {self.pk}"


def new_placement_id() -> str:
    return secrets.token_hex(6)


class Placement(Resource):
    """One home for a tenant's data. Its id is in its keys and names, and is never reused."""

    class State(models.TextChoices):
        PENDING = "pending"
        READY = "ready"
        # Left by its tenant, and kept until `purge_after`.
        RETIRED = "retired"
        PURGED = "purged"

    id = models.CharField(primary_key=True, max_length=12, default=new_placement_id)
    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="placements")
    tier = models.CharField(max_length=40)
    pool = models.ForeignKey(Pool, models.PROTECT, related_name="placements", null=True, blank=True)
    # The URL of the customer's key in Key Vault, which is no secret.
    key_uri = models.CharField(max_length=255, blank=True)
    throughput_bucket = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    purge_after = models.DateTimeField(null=True, blank=True, db_index=True)
    # Whether its store has its label and its tenant's deed, as the catalog now has them.
    recorded = models.BooleanField(default=False, db_default=False, db_index=True)

    def __str__(self) -> str:
        return self.id

    @property
    def own_name(self) -> str:
        """The name of each table, container or database that is this placement's alone."""
        return f"tenant{self.id}"

    @property
    def home_name(self) -> str:
        """The name of the table or blob container that holds it, whether shared or its own."""
        return str(self.pool_id) if self.model.shared else self.own_name


class Route(models.Model):
    """The stored form of storage_backends.routes.ResolvedRoute.

    It has a table of its own, so that no save() of a stale Tenant can turn it back.
    """

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="route")
    term = models.PositiveBigIntegerField(default=1)
    source = models.ForeignKey(Placement, models.PROTECT, related_name="+")
    target = models.ForeignKey(Placement, models.PROTECT, related_name="+", null=True, blank=True)
    handing_over = models.BooleanField(default=False)
    write_delay = models.FloatField(default=0)
    write_delay_until = models.FloatField(default=0)
    # Which declarations cover every record; see tenants.indexes. Release 0.1.0, which would not
    # keep them, looks for this column under another name, and so can enter no tenant.
    indexes = models.TextField(default="", blank=True, db_column="declarations")

    def __str__(self) -> str:
        return f"{self.source_id} at term {self.term}"
