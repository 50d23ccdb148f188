import secrets
import time
from copy import copy
from itertools import count
from uuid import uuid4

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from benchmarks import data
from benchmarks.counting import count_statements, session_of
from benchmarks.report import timed
from saas.accounts.models import User
from saas.tracker.actions.projects import create_project
from saas.tracker.inputs import NewProject
from tenants import Tenant, create_tenant, enter
from tenants.indexes import declared_indexes
from tenants.lifecycle.creation import user_for
from tenants.models import ApiToken, Job, Membership, Placement, Route
from tenants.tokens import create_token

_numbers = count()


def migrate():
    return timed(lambda: call_command("migrate", verbosity=0))


def add_tenant(slug, tier="free", unlimited=True):
    """Create a workspace with an empty project, and return a Caller's arguments."""
    owner = user_for(data.OWNER)
    tenant = create_tenant(slug, owner=owner, tier=tier, unlimited=unlimited)
    while not Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.ACTIVE).exists():
        time.sleep(0.1)
    with enter(tenant):
        create_project(NewProject(key="WEB", name="Website"))
    token = create_token(tenant.memberships.get(), "Benchmark")
    where = {"slug": slug, "host": "localhost", "prefix": f"/w/{slug}/"}
    return {**where, "token": token, "session": session_of(owner)}


def create_tenants(how_many):
    owner = user_for(data.OWNER)
    return timed(lambda: create_tenant(f"new-{next(_numbers)}", owner=owner), how_many)


def pad_catalog(total):
    """Copy one tenant's catalog rows until there are this many tenants. The copies stay idle."""
    token = ApiToken.objects.select_related("membership__tenant__route__source").first()
    membership = token.membership
    while (missing := min(5000, total - Tenant.objects.count())) > 0:
        ids = [uuid4() for _ in range(missing)]
        _copies(membership.tenant, ({"id": id, "slug": id.hex} for id in ids))
        source = membership.tenant.route.source
        placements = _copies(source, ({"id": id.hex[:12], "tenant_id": id} for id in ids))
        Route.objects.bulk_create(
            Route(tenant_id=p.tenant_id, source=p, indexes=declared_indexes()) for p in placements
        )
        members = _copies(membership, ({"id": None, "tenant_id": id} for id in ids))
        _copies(
            token,
            ({"id": None, "membership_id": m.pk, "digest": secrets.token_hex(32)} for m in members),
        )
    connection.cursor().execute("ANALYZE")
    assert Membership.objects.count() == Placement.objects.count() == total


def _copies(original, changes):
    rows = []
    for change in changes:
        rows.append(copy(original))
        for name, value in change.items():
            setattr(rows[-1], name, value)
    return type(original).objects.bulk_create(rows)


def statements():
    return count_statements(add_tenant("counted"))


def await_jobs():
    while Job.objects.filter(due__lte=timezone.now(), failed=None).exists():
        time.sleep(0.2)


def time_console():
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create_superuser("operator@example.com"))
    assert client.get("/console/").status_code == 200
    return timed(lambda: client.get("/console/"), 10)
