from django.db import models
from django.utils import timezone

from tenants.models.tenants import Tenant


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
    # It is scanned again when it has changed and is due. `census` is a usage scan's checkpoint.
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
