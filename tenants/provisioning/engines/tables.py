"""The Table Storage models: a shared table, an own table, an own account."""

from storage_backends import Unavailable
from tenants.models import Placement, Pool
from tenants.provisioning.accounts import STORAGE, outlives
from tenants.provisioning.admins import storage_admin


def build_pool(pool: Pool) -> None:
    if pool.model.shared:
        _build(pool.account, pool.name)


def build(placement: Placement) -> None:
    if not placement.model.shared:
        _build(placement.account, placement.own_name)


def drop(placement: Placement) -> None:
    if not placement.model.shared and outlives(STORAGE, placement.account, placement):
        admin = storage_admin(placement.account)
        admin.delete_table(placement.own_name)
        admin.delete_container(placement.own_name)


def is_key_revoked(error: Unavailable) -> bool:
    return str(getattr(error.__cause__, "error_code", "")).startswith("KeyVault")


def _build(account: str, name: str) -> None:
    admin = storage_admin(account)
    admin.create_table(name)
    admin.create_container(name)
