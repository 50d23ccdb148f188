"""Remove an empty pool. Nothing is destroyed until its store, too, shows that it is empty."""

from contextlib import closing, suppress
from typing import Any

from django.db import transaction

from storage_backends import keys
from storage_backends.errors import PlacementGone
from storage_backends.slots import STATE_KEY, Mode, State
from tenants.errors import Refused
from tenants.models import Placement, Pool, RoomLock, Stage
from tenants.provisioning import actions
from tenants.provisioning.building import perform
from tenants.provisioning.engines import engine_of
from tenants.provisioning.pools import close_pool, give_back_share


def remove_pool(pool: Pool) -> bool:
    """Close and remove a pool. False means that the provisioning worker is on it. Raises Refused.

    It is safe to repeat, as after a failure that has been mended.
    """
    row = Pool.objects.filter(pk=pool.pk)
    with transaction.atomic():
        RoomLock.take()
        if not (current := row.first()):
            return True
        if current.used or current.placements.exclude(state=Placement.State.PURGED).exists():
            raise Refused(
                f"The pool {pool} is not empty. Drain it, and wait until the copies that its "
                "workspaces leave behind have been purged."
            )
        if current.stage == Stage.RESERVED:
            raise Refused(f"The pool {pool} has yet to be built. Leave it open until it is.")
        close_pool(current)
    if current.stage < Stage.EMPTIED:
        _check_records(current)
        if not row.filter(used=0, is_open=False).update(stage=Stage.EMPTIED):
            raise Refused(f"The pool {pool} has been reopened.")
    perform(drop_pool, current)
    return not row.exists()


def _check_records(pool: Pool) -> None:
    # Here rather than in the action, since the provisioning worker needs no data role.
    if not pool.model.shared:
        return
    contents: Any = engine_of(pool).contents(pool)
    with suppress(PlacementGone), closing(contents):
        if not all(is_leftover(key, value) for key, value in contents):
            raise Refused(
                f"The pool {pool} is empty in the catalog, but its store still holds a workspace, "
                "so it was closed and left alone. Run `manage.py tenant reconcile`."
            )


def is_leftover(key: str, value: str) -> bool:
    """Say whether a record is one that a purged placement may leave behind."""
    if key == STATE_KEY:
        return State.model_validate_json(value).mode is Mode.RETIRED
    return not key.startswith(keys.CONTENT)


@actions.action
def drop_pool(pool: Pool) -> None:
    pool.refresh_from_db()
    if pool.stage < Stage.EMPTIED:
        return
    engine_of(pool).drop_pool(pool)
    with transaction.atomic():
        RoomLock.take()
        # Their rows stay, for the history of moves.
        pool.placements.update(pool=None)
        if Pool.objects.filter(pk=pool.pk).delete()[0]:
            give_back_share(pool)
