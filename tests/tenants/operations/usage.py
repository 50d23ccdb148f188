"""Make usage, by using a workspace or by stating it, and read it back."""

import time
from collections import defaultdict

from storage_backends import Document, FileName
from tenants.context import Payer
from tenants.models import Route
from tenants.operations import metering
from tenants.operations.history import sums
from tenants.operations.metering import add_usage
from tenants.operations.models import Usage


class Memo(Document):
    folder: str = "a"
    number: int
    text: str = ""
    file: FileName | None = None

    class Meta:
        group = "folder"
        key = ["number"]


def home(workspace):
    return Route.objects.get(tenant=workspace.tenant).source


def state_usage(workspace, *, ago=0, upkeep=False, hottest=0, **counts):
    payer = Payer(workspace.tenant.pk, "" if upkeep else home(workspace).pk)
    add_usage([(payer, defaultdict(int, {**counts, 0: hottest}))], time.time() - ago)


def state_flood(workspace, *, rate=100, entities=9000):
    """Half a minute of so many requests a second, of which ten are served."""
    # Oldest first: if a span of ten seconds ends between two of these, they still fall in three.
    for ago in (20, 10, 0):
        counts = {"requests": 100, "rejected": 10 * rate - 100, "entities": entities // 3}
        state_usage(workspace, ago=ago, **counts)


def metered(workspace, *, upkeep=False, span=Usage.Span.DAY):
    metering.flush()
    rows = Usage.objects.filter(tenant=workspace.tenant, span=span)
    rows = rows.filter(placement="") if upkeep else rows.exclude(placement="")
    return {name.removeprefix("all_"): total for name, total in rows.aggregate(**sums()).items()}
