"""Where backups lie: in a container of their own, in the account that holds the tenant's files.

That puts them in the tenant's region and under its customer's key, and outside every placement.
"""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import UUID

from django.core.files.storage import Storage
from django.db.models import Q

from storage_backends import Unavailable
from storage_backends.errors import PlacementGone
from storage_backends.exports.vault import Vault
from storage_backends.files.local import LocalFiles
from tenants.conf import Core, Lifecycle
from tenants.errors import Refused
from tenants.models import Account, Placement, Stage, Tenant
from tenants.provisioning import actions
from tenants.provisioning.accounts import STORAGE, is_listed
from tenants.provisioning.admins import storage_admin
from tenants.stores import blob_folder
from tenants.stores.conf import Stores


def open_vault(placement: Placement) -> Vault:
    """Return the vault that goes with a placement, making it if need be. Raises Unavailable."""
    tenant, account = placement.tenant_id, placement.files_account
    vault = _vault(account, tenant)
    if not account:
        for folder in (vault.manifests, vault.segments, vault.files):
            Path(folder.path("")).mkdir(parents=True, exist_ok=True)
        return vault
    try:
        vault.manifests.listdir("")
    except (PlacementGone, Unavailable) as error:
        if not (isinstance(error, PlacementGone) or _is_forbidden(error)):
            raise
        _build(account)
    return vault


def find_vault(placement: Placement) -> Vault | None:
    """Return the vault that goes with a placement, unless none was made. Raises Unavailable."""
    vault = _vault(placement.files_account, placement.tenant_id)
    try:
        vault.manifests.listdir("")
    except PlacementGone:
        return None
    except Unavailable as error:
        if not _is_forbidden(error):
            raise
        # Until the container is made there is no role on it, so Azure does not say that it is
        # missing. Where backups could be lost, make sure. A revoked key has made them unreadable.
        backed_up = Tenant.objects.filter(pk=placement.tenant_id, backed_up__isnull=False)
        revoked = str(getattr(error.__cause__, "error_code", "")).startswith("KeyVault")
        if revoked or not backed_up.exists():
            return None
        _build(placement.files_account)
    return vault


def vaults_of(tenant: Tenant, *, but: Placement | None = None) -> Iterator[Vault]:
    """Yield a tenant's vaults. It has several from a move until its backups have followed."""
    # One that is ready and yet emptied has lost its table or container.
    lost = Q(stage=Stage.EMPTIED, state=Placement.State.READY)
    used = tenant.placements.filter(Q(stage=Stage.REACHED) | lost).order_by("created")
    for account, placement in {each.files_account: each for each in used}.items():
        if not (but and but.files_account == account) and (vault := find_vault(placement)):
            yield vault


def erase_vault(placement: Placement, seconds: float) -> bool:
    """Delete the backups in a placement's account, for about this long. False means: call again."""
    account, pool = placement.files_account, placement.pool
    if not account:
        with suppress(FileNotFoundError):
            shutil.rmtree(_directory() / placement.tenant_id.hex)
        return True
    # Any other account has yet to be made, or is being deleted whole.
    lasts = is_listed(STORAGE, account) or (pool and pool.stage >= Stage.BUILT)
    vault = find_vault(placement) if lasts or placement.stage == Stage.REACHED else None
    return vault is None or vault.erase(seconds)


def search_vaults(accounts: list[str], tenant: UUID | None = None) -> Iterator[Vault]:
    """Yield every vault, or one tenant's, with no help from the catalog's tenants and placements.

    It looks in the data directory and in every known storage account, or else in those named.
    """
    known = Account.objects.filter(service=STORAGE, ready=True).values_list("name", flat=True)
    for account in accounts or dict.fromkeys(["", *Stores.get().storage_accounts, *known]):
        try:
            local = LocalFiles(_directory())
            names = (
                blob_folder(account, _container(account), "").folders()
                if account
                else local.listdir("")[0]
            )
        except PlacementGone:
            continue
        except Unavailable as error:
            if accounts or not _is_forbidden(error):
                raise Unavailable(f"The account {account} could not be read. {error}") from error
            continue
        for name in names:
            if re.fullmatch(tenant.hex if tenant else "[0-9a-f]{32}", name):
                yield _vault(account, UUID(name))


@actions.action
def build_vault(account: Account) -> None:
    storage_admin(account.name).create_container(_container(account.name))


def _build(name: str) -> None:
    account = Account.objects.get(service=STORAGE, name=name)
    if is_listed(STORAGE, name):
        build_vault(account)
        return
    try:
        actions.submit(build_vault, account)
    except Refused as error:
        raise Unavailable(str(error)) from error
    raise Unavailable(f"The container for backups in the account {name} is being made.")


def _vault(account: str, tenant: UUID) -> Vault:
    return Vault(lambda name: _folder(account, f"{tenant.hex}/{name}"))


def _folder(account: str, path: str) -> Storage:
    return (
        blob_folder(account, _container(account), path)
        if account
        else LocalFiles(_directory() / path)
    )


def _container(account: str) -> str:
    # One account may be listed under two names. Were their vaults the same, moving the backups
    # from one to the other would erase them.
    return f"backups-{sha256(account.encode()).hexdigest()[:8]}"


def _directory() -> Path:
    return Lifecycle.get().backup_directory or Core.get().data / "backups"


def _is_forbidden(error: Exception) -> bool:
    return getattr(error.__cause__, "status_code", None) == 403
