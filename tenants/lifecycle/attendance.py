"""Tell an operation whose command is still running from one whose command was killed."""

from contextlib import AbstractContextManager
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from tenants.background.heartbeat import beating
from tenants.models.lifecycle import Operation

BEAT = 2.0
SILENCE = timedelta(seconds=20)


def attending(operation: Operation) -> AbstractContextManager[None]:
    row = Operation.objects.filter(pk=operation.pk)
    return beating(BEAT, lambda: row.update(heartbeat=timezone.now()))


def abandoned() -> QuerySet[Operation]:
    return Operation.objects.filter(ended=None, heartbeat__lt=timezone.now() - SILENCE)
