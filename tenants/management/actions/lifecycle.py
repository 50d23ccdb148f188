"""tenant export, restore, suspend, resume, delete, reconcile and adopt."""

import time
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from django.core.management import call_command
from django.core.management.base import OutputWrapper
from django.db import connection
from django.template.defaultfilters import pluralize
from django.utils import timezone

from storage_backends.files.local import written_whole
from tenants.errors import Refused
from tenants.exclusion import Busy
from tenants.lifecycle import erasure, exports, reconciliation, suspension
from tenants.lifecycle.erasure import erase_now
from tenants.lifecycle.restores import restore_tenant
from tenants.management.actions import Options, add_action, tenant_of
from tenants.management.actions.workspaces import explain_proof
from tenants.models import Tenant
from tenants.web.links import workspace_url


def add_actions(actions: Any) -> None:
    add_action(actions, "export", export).add_argument("file", type=Path, help="a .tar.gz to write")

    parser = add_action(actions, "restore", restore, slug=False)
    parser.add_argument("file", type=Path)
    parser.add_argument("--as", required=True, dest="slug", help="the new workspace's address")
    parser.add_argument("--owner", required=True, metavar="EMAIL")
    parser.add_argument("--tier")
    parser.add_argument("--no-limits", action="store_true", help="lift rate limits and quotas")

    add_action(actions, "suspend", suspend).add_argument("--reason", default="")
    add_action(actions, "resume", resume)

    parser = add_action(actions, "delete", delete)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--confirm", metavar="SLUG", help="the workspace's address, once more")
    choice.add_argument("--cancel", action="store_true", help="keep the workspace after all")
    parser.add_argument("--now", action="store_true", help="skip the waiting period")

    parser = add_action(actions, "reconcile", reconcile, slug=False)
    parser.add_argument(
        "--timeout", type=float, default=60, help="seconds to wait for the provisioning worker"
    )
    parser.add_argument(
        "--discard", action="append", default=[], metavar="PLACEMENT", help="purge a second copy"
    )

    add_action(actions, "adopt", adopt).add_argument("--owner", required=True, metavar="EMAIL")


def export(out: OutputWrapper, options: Options) -> None:
    """Write a whole workspace to an archive, while it stays in use."""
    tenant, path = tenant_of(options), options["file"].resolve()
    if path.exists() and not path.is_file():
        raise Refused(f"{path} is not a plain file. Name a file to write.")
    try:
        with written_whole(path) as output:
            state = _export_when_idle(out, tenant, output)
    except OSError as error:
        raise Refused(f"{path} could not be written: {error.strerror}.") from error
    out.write(f"Exported {_amount(state.records, state.files)} to {path}.")


def restore(out: OutputWrapper, options: Options) -> None:
    """Make a new workspace from an archive, and its owner if new."""
    try:
        with options["file"].open("rb") as archive:
            tenant, content = restore_tenant(
                archive,
                options["slug"],
                owner=options["owner"],
                tier=options["tier"],
                unlimited=options["no_limits"],
            )
    except OSError as error:
        raise Refused(f"{options['file']} could not be restored: {error.strerror}.") from error
    address = workspace_url(tenant=tenant)
    out.write(f"Restored {_amount(content.records, content.files)} to {address}")
    explain_proof(out, tenant)


def suspend(out: OutputWrapper, options: Options) -> None:
    """Close a workspace to its members, who are shown the reason."""
    suspension.suspend(tenant_of(options), options["reason"])
    out.write(f"Suspended {options['slug']}.")


def resume(out: OutputWrapper, options: Options) -> None:
    """Lift a workspace's suspension."""
    suspension.resume(tenant_of(options))
    out.write(f"Resumed {options['slug']}.")


def delete(out: OutputWrapper, options: Options) -> None:
    """Close a workspace, and delete it after a waiting period."""
    tenant, slug = tenant_of(options), options["slug"]
    if options["cancel"]:
        erasure.cancel_deletion(tenant)
        out.write(f"{slug} will be kept.")
    elif options["confirm"] != slug:
        raise Refused(f"To delete {slug}, say --confirm {slug}.")
    elif options["now"]:
        if not tenant.delete_after or tenant.delete_after > timezone.now():
            erasure.schedule_deletion(tenant, wait=timedelta(0))
        erase_now(tenant)
        out.write(f"Deleted {slug}.")
    else:
        erasure.schedule_deletion(tenant)
        out.write(
            f"{slug} is closed, to be deleted after {tenant.delete_after:%Y-%m-%d %H:%M} UTC. "
            "Until then, `tenant export` saves it and --cancel keeps it."
        )


def reconcile(out: OutputWrapper, options: Options) -> None:
    """After restoring or losing the catalog, put every route right from the stores."""
    if Tenant._meta.db_table not in connection.introspection.table_names():
        out.write("The catalog is empty, so its tables are made first.")
        call_command("migrate", verbosity=0, interactive=False)
    left = {}
    for finding in reconciliation.reconcile(options["timeout"], options["discard"]):
        out.write(f"{finding.subject}: {finding.text}")
        if finding.needs_person:
            left[finding.subject] = True
    if left:
        raise Refused(f"These need your attention: {', '.join(left)}.")
    out.write("Every route agrees with its store.")


def adopt(out: OutputWrapper, options: Options) -> None:
    """Name the owner of a workspace that `reconcile` recovered, and open it."""
    tenant = tenant_of(options)
    reconciliation.adopt(tenant, options["owner"])
    out.write(f"Opened {workspace_url(tenant=tenant)}")
    explain_proof(out, tenant)


def _amount(records: int, files: int) -> str:
    return f"{records:,} record{pluralize(records)} and {files:,} file{pluralize(files)}"


def _export_when_idle(
    out: OutputWrapper, tenant: Tenant, output: IO[bytes]
) -> exports.StoredExport:
    told = False
    while True:
        try:
            return exports.export_to(tenant, output)
        except Busy:
            if not told:
                out.write("Waiting for this workspace's move or export to end.")
                out.flush()
            told = True
            time.sleep(0.25)
