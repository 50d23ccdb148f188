"""A placement's life, whatever its isolation model: made, reached, emptied and dropped."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from storage_backends import Unavailable
from storage_backends.errors import PlacementGone
from storage_backends.moves.purge import purge, retire
from tenants.errors import Refused
from tenants.models import Placement, Pool, Resource, Stage
from tenants.provisioning.building import (
    build_placement,
    build_pool,
    drop_placement,
    perform,
)
from tenants.provisioning.engines import engine_of
from tenants.provisioning.pools import inherited
from tenants.provisioning.roster import strike_off
from tenants.stores import connect

# Azure says that a role assignment can take ten minutes to be honoured.
ROLE_TIMEOUT = timedelta(minutes=15)


def is_instant(placement: Placement) -> bool:
    """Say whether provision() is quick and needs no management rights, so a request may call it."""
    return placement.engine == "sqlite" or placement.stage == Stage.REACHED


def provision(placement: Placement) -> bool:
    """Work towards a usable placement. False means not yet: call again. Safe to repeat.

    Raises Unavailable if the wait is longer than it should be, and Refused if Azure said no.
    """
    placement.refresh_from_db(fields=["stage", "staged", "throughput", "autoscale"])
    was_instant = is_instant(placement)
    if placement.stage == Stage.RESERVED:
        perform(build_placement, placement)
    if placement.stage > Stage.REACHED:
        raise Refused("This storage has been given back.")
    if not _reach(placement, placement):
        return False
    if placement.model.shared and not was_instant:
        Pool.objects.filter(pk=placement.pool_id, stage=Stage.BUILT).update(stage=Stage.REACHED)
    pending = Placement.objects.filter(pk=placement.pk, state=Placement.State.PENDING)
    pending.update(state=Placement.State.READY)
    return True


def provision_pool(pool: Pool) -> bool:
    """Do for a pool, ahead of its first tenant, what provision() would do then."""
    if pool.stage == Stage.RESERVED:
        perform(build_pool, pool)
    return _reach(pool, probe_placement(pool)) if pool.model.shared else pool.stage >= Stage.BUILT


def probe_placement(pool: Pool) -> Placement:
    """Return an unsaved placement in a shared pool, under keys that no tenant has."""
    kind = {"engine": pool.engine, "isolation": pool.isolation}
    return Placement(id="0" * 12, tenant_id=UUID(int=0), **kind, **inherited(pool))


def release(placement: Placement, seconds: float, *, even_if_open: bool = False) -> bool:
    """Destroy a placement's content, for about this long. False means: call again."""
    placement.refresh_from_db(fields=["stage", "state"])
    if placement.state == Placement.State.PURGED:
        return True
    try:
        if placement.stage == Stage.REACHED and not _empty(placement, seconds, even_if_open):
            return False
    except (Unavailable, PlacementGone):
        # Another worker may have emptied it meanwhile, and dropped it with its roles.
        placement.refresh_from_db(fields=["stage"])
        if placement.stage < Stage.EMPTIED:
            raise
    if placement.stage < Stage.EMPTIED and not placement.advance(Stage.EMPTIED):
        return False
    try:
        perform(drop_placement, placement)
    except Refused as error:
        # Whatever Azure objects to, the only way on is to ask again.
        raise Unavailable(str(error)) from error
    return Placement.objects.filter(pk=placement.pk, state=Placement.State.PURGED).exists()


def _reach(resource: Resource, placement: Placement) -> bool:
    """Say whether a resource is built and accepts this process's identity."""
    if resource.stage == Stage.BUILT:
        try:
            stored = connect(placement)
            stored.partition(0).get("probe")
            stored.files.exists("probe")
        except Unavailable:
            if resource.staged < timezone.now() - ROLE_TIMEOUT:
                raise
            return False
        resource.advance(Stage.REACHED)
    return resource.stage == Stage.REACHED


def _empty(placement: Placement, seconds: float, even_if_open: bool) -> bool:
    stored = connect(placement)
    try:
        retire(stored, even_if_open=even_if_open)
    except Unavailable as error:
        # Without its key an account can only be deleted, and nobody can be writing to it.
        if not (placement.key_uri and engine_of(placement).is_key_revoked(error)):
            raise
    with suppress(PlacementGone):
        if placement.model.shared:
            if not purge(stored, seconds):
                return False
            strike_off(placement)
    return True
