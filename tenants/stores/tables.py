"""Reach a placement in Table Storage."""

from storage_backends.tables import TablesPlacement
from tenants.models import Placement
from tenants.stores.storage import files_of, storage_account


def connect(placement: Placement) -> TablesPlacement:
    return TablesPlacement(
        placement.id,
        files_of(placement),
        table=storage_account(placement.account).table(placement.home_name),
        tenant=placement.tenant_id.hex,
    )
