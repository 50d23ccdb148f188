from contextlib import suppress
from datetime import timedelta

from django.core.files.base import ContentFile
from django.db.models import F

from storage_backends import bulk_save, keys, open_file, save_file
from storage_backends.arbiter import StaleRoute
from storage_backends.slots import SLOTS
from tenants import Tenant, enter
from tenants.background.tasks import resend_lost_jobs
from tenants.lifecycle.deeds import amend
from tenants.lifecycle.tasks import start_due_work
from tenants.models import Job, Operation
from tenants.provisioning import connect
from tests.storage_backends.cards import Card, Tally


def fill(workspace, title="ours", count=5):
    """Store cards in two groups, one with a file, and a tally."""
    with workspace.enter():
        text = 'a "long"\ttext\n\u2028 é𝄞'
        bulk_save(
            Card(deck=d, number=n, title=title, text=text) for d in "AB" for n in range(count)
        )
        Card(deck="C", number=1, picture=save_file(ContentFile(title.encode() * 99))).save()
        Tally(deck="A", total=count).save()


def content(slug):
    """Return all that `fill` stored, read through an index where there is one."""
    with enter(Tenant.objects.get(slug=slug)):
        cards = list(Card.objects.filter(deck__in=list("ABC")).order_by("title").with_details())
        files = []
        for card in cards:
            if card.picture:
                with open_file(card.picture) as file:
                    files.append(file.read())
        return [each.model_dump() for each in (*cards, *Tally.objects.scan())], files


def stored_in(placement):
    """Return the keys of a placement's records and index rows, and the names of its files."""
    stored = connect(placement)
    partitions = [stored.partition(slot) for slot in SLOTS]
    indexes = [None, *(index.name for index in Card.__schema__.indexes)]
    rows = [e for p in partitions for i in indexes for e in p.index_range(i, "", keys.LAST, 999)]
    return {entry.key for entry in rows}, stored.files.listdir("")[1]


def sweep(worker):
    resend_lost_jobs()
    start_due_work()
    worker.run()


def pass_time(**span):
    """Bring every date of the lifecycle nearer."""
    span = timedelta(**span)

    def nearer(deed):
        return deed.but(delete_after=deed.delete_after and deed.delete_after - span)

    for tenant in Tenant.objects.exclude(delete_after=None):
        # A route that is behind its store leads to no deed.
        with suppress(StaleRoute):
            amend(tenant, nearer)
    for model, field in [
        (Tenant, "delete_after"),
        (Operation, "expires"),
        (Job, "due"),
        (Job, "overdue"),
    ]:
        model.objects.update(**{field: F(field) - span})
