"""Work that is timed inside a process with the peer's settings."""

import secrets
import tempfile
from hashlib import sha256
from itertools import count

from django.core.management import call_command
from django.db import connection
from django_tenants.utils import tenant_context

from benchmarks import data
from benchmarks.peer.issues.models import OPEN, Issue, Project
from benchmarks.peer.shared.models import Domain, Membership, User, Workspace
from benchmarks.report import timed

_numbers = count()


def migrate():
    connection.set_schema_to_public()
    return timed(lambda: call_command("migrate_schemas", verbosity=0))


def create_tenants(how_many):
    return timed(_create, how_many)


def add_tenant(slug, issues):
    workspace, user, token = _create(slug)
    with tenant_context(workspace):
        Project.objects.create(key="WEB", name="Website", labels=dict.fromkeys(data.LABELS, 1))
    fill(slug, issues)
    where = {"slug": slug, "host": f"{slug}.localhost", "prefix": "/"}
    return {**where, "token": token, "session": data.session_of(user)}


def fill(slug, issues):
    """Return the seconds that it takes to build the rows and bulk_create() them."""
    user, samples = User.objects.get(), list(data.issues(issues))
    with tenant_context(Workspace.objects.get(schema_name=slug)):
        project = Project.objects.get()
        common = {"project": project, "reporter": user, "revision": secrets.token_hex(8)}
        rows = (
            Issue(number=number, **fields | {"assignee": fields["assignee"] and user}, **common)
            for number, fields in enumerate(samples, 1)
        )
        seconds = timed(lambda: Issue.objects.bulk_create(rows, batch_size=1000))
        project.last_number = issues
        project.open = project.issues.filter(status__in=OPEN).count()
        project.closed = issues - project.open
        project.save()
        # As autovacuum would in time. This also merges the full-text index's pending list.
        if issues:
            connection.cursor().execute("VACUUM ANALYZE issues_issue")
    return seconds


def dump_and_load(slug):
    source, (target, *_) = Workspace.objects.get(schema_name=slug), _create()

    def move():
        with tenant_context(source):
            call_command("dumpdata", "issues", output=file.name, verbosity=0)
        with tenant_context(target):
            call_command("loaddata", file.name, verbosity=0)

    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        return timed(move)


def _create(slug=None):
    connection.set_schema_to_public()
    slug, token = slug or f"new{next(_numbers)}", secrets.token_hex(16)
    user, _ = User.objects.get_or_create(email=data.OWNER, name="Owner")
    workspace = Workspace(schema_name=slug, name=slug)
    workspace.save(verbosity=0)
    Domain.objects.create(tenant=workspace, domain=f"{slug}.localhost")
    digest = sha256(token.encode()).hexdigest()
    Membership.objects.create(workspace=workspace, user=user, token_digest=digest)
    return workspace, user, token
