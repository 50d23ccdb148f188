from decimal import Decimal

from django.core.validators import MinValueValidator
from django.db import models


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


class Reservation(models.Model):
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
        app_label = "tenants_operations"
        db_table = "tenants_reservation"
        constraints = [
            models.UniqueConstraint(fields=["month", "resource", "item"], name="one_reservation")
        ]

    def __str__(self) -> str:
        return f"{self.item} of {self.resource}"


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
    # Its use of the resource, in request units or else entities, and so its part of the capacity.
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
