"""tenant backup, backups and restore-backup."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.core.management.base import OutputWrapper
from django.utils import timezone

from storage_backends.exports.vault import Backup, Vault
from tenants.errors import Refused
from tenants.lifecycle import backup_restores
from tenants.lifecycle.backups import back_up_now, backups_of
from tenants.management.actions import Options, add_action, tenant_of
from tenants.management.actions.workspaces import explain_proof
from tenants.provisioning.vaults import search_vaults, vaults_of
from tenants.web.links import workspace_url

SOURCE = "a workspace's address, or its id as `tenant backups` shows it"


def add_actions(actions: Any) -> None:
    add_action(actions, "backup", backup)

    listing = add_action(actions, "backups", backups, slug=False)
    listing.add_argument("slug", nargs="?", metavar="WORKSPACE", help=SOURCE)

    parser = add_action(actions, "restore-backup", restore_backup, slug=False)
    parser.add_argument("slug", metavar="WORKSPACE", help=SOURCE)
    parser.add_argument("backup", nargs="?", default="", help="its id; by default the newest")
    parser.add_argument("--as", required=True, dest="new", help="the new workspace's address")
    parser.add_argument("--owner", metavar="EMAIL", help="by default an owner of the original")
    parser.add_argument("--members", action="store_true", help="let its members in too")
    parser.add_argument("--tier", help="by default the original's")
    parser.add_argument("--no-limits", action="store_true", help="lift rate limits and quotas")

    for each in (listing, parser):
        each.add_argument(
            "--account", action="append", default=[], help="search only this storage account"
        )


def backup(out: OutputWrapper, options: Options) -> None:
    """Back up a workspace now, unless it is unchanged since its last backup."""
    tenant, began = tenant_of(options), timezone.now()
    back_up_now(tenant)
    newest = backups_of(tenant)[0]
    outcome = "Made a backup" if newest.taken >= began else "The newest backup is up to date"
    out.write(f"{outcome}: {_line(newest)}")
    if newest.lost:
        raise Refused(
            f"It lacks these files, which are missing or damaged: {', '.join(newest.lost)}. "
            "Undelete each or remove it from its document, and back up again."
        )


def backups(out: OutputWrapper, options: Options) -> None:
    """List a workspace's backups, or search the stores for the newest of every workspace."""
    lines: list[str] = []
    for vault in _vaults(options):
        found = vault.backups()
        if options["slug"]:
            lines += map(_line, found)
        elif found:
            lines.append(f"{found[0].tenant.hex}  {found[0].slug}  {_line(found[0])}")
    out.write("\n".join(lines) or "There are no backups.")


def restore_backup(out: OutputWrapper, options: Options) -> None:
    """Make a new workspace from a backup."""
    found = backup_restores.find_backup(_vaults(options), options["backup"])
    tenant = backup_restores.restore_backup(
        found,
        options["new"],
        owner=options["owner"],
        with_members=options["members"],
        tier=options["tier"],
        unlimited=options["no_limits"],
    )
    out.write(f"Restored {found.backup.id} to {workspace_url(tenant=tenant)}")
    if found.backup.lost:
        out.write(f"The original had already lost these files: {', '.join(found.backup.lost)}")
    explain_proof(out, tenant)


def _vaults(options: Options) -> Iterable[Vault]:
    if not options["slug"]:
        return search_vaults(options["account"])
    try:
        return vaults_of(tenant_of(options))
    except Refused as error:
        with suppress(ValueError):
            return search_vaults(options["account"], UUID(options["slug"]))
        raise Refused(f"{error} `tenant backups` finds those that the catalog lacks.") from error


def _line(backup: Backup) -> str:
    amount = f"records: {backup.records:,}  files: {backup.files:,}"
    amount += f"  lost: {len(backup.lost):,}" if backup.lost else ""
    return f"{backup.id}  {backup.taken:%Y-%m-%d %H:%M} UTC  {amount}"
