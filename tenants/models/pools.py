from django.db import models

from tenants.models.resources import Resource

# The workload of accounts that are each for one tenant.
DEDICATED = "dedicated"


class Pool(Resource):
    """Room for some placements of one model. Its name is that of its table, database or file."""

    name = models.CharField(primary_key=True, max_length=40)
    capacity = models.PositiveIntegerField()
    # Placements that have not been released, so move targets and retired ones too.
    used = models.PositiveIntegerField(default=0)
    is_open = models.BooleanField(default=True)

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
