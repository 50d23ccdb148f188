import secrets
import time
from copy import copy
from io import StringIO
from itertools import count
from uuid import uuid4

from django.core.management import call_command
from django.db import connection

from benchmarks import data
from benchmarks.inside.moves import await_jobs, save_issues
from benchmarks.report import timed
from saas.tracker.actions.projects import create_project
from saas.tracker.inputs import NewProject
from tenants import Tenant, create_tenant, enter
from tenants.indexes import declared_indexes
from tenants.lifecycle.creation import user_for
from tenants.models import ApiToken, Membership, Placement, Route
from tenants.tokens import create_token

_numbers = count()


def migrate():
    return timed(lambda: call_command("migrate", verbosity=0))


def add_tenant(slug, tier="free", unlimited=False, projects=("WEB",)):
    """Create a workspace with empty projects, and return a Caller's arguments."""
    owner = user_for(data.OWNER)
    tenant = create_tenant(slug, owner=owner, tier=tier, unlimited=unlimited)
    while not Tenant.objects.filter(pk=tenant.pk, state=Tenant.State.ACTIVE).exists():
        time.sleep(0.1)
    with enter(tenant):
        for key in projects:
            create_project(NewProject(key=key, name="Website"))
    token = create_token(tenant.memberships.get(), "Benchmark")
    where = {"slug": slug, "host": "localhost", "prefix": f"/w/{slug}/"}
    return {**where, "token": token, "session": data.session_of(owner)}


def add_filled_tenant(slug, issues, tier="free", projects=("WEB",)):
    credentials = add_tenant(slug, tier, projects=projects)
    with enter(Tenant.objects.get(slug=slug)):
        save_issues(issues, projects)
    await_jobs()
    return credentials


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


def time_command(*arguments):
    await_jobs()
    return timed(lambda: call_command("tenant", *arguments, stdout=StringIO()))
