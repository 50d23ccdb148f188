from django.db import models
from django.utils import timezone

from tenants.isolation import MODELS, Model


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
