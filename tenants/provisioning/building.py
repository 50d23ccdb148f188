"""The actions that make and drop things in a store. Each is safe to repeat or interrupt."""

from collections.abc import Callable
from typing import Any

from tenants.models import Account, Placement, Pool, Resource, Stage
from tenants.provisioning import actions
from tenants.provisioning.accounts import is_listed, services_of
from tenants.provisioning.admins import managed_admin
from tenants.provisioning.allocation import give_back
from tenants.provisioning.engines import engine_of


def perform(work: Callable[..., None], resource: Resource, **arguments: Any) -> None:
    """Run an action here if the resource's keys are at hand, or else on the provisioning worker."""
    if is_managed(resource):
        actions.submit(work, resource, **arguments)
    else:
        work(resource, **arguments)


def is_managed(resource: Resource) -> bool:
    return not all(is_listed(service, name) for service, name in account_names(resource).items())


def account_names(resource: Resource) -> dict[Account.Service, str]:
    return dict(
        zip(services_of(resource.engine), (resource.account, resource.files_account), strict=False)
    )


@actions.action
def build_placement(placement: Placement) -> None:
    if placement.stage == Stage.RESERVED:
        if placement.pool:
            build_pool(placement.pool)
        else:
            _build_accounts(placement)
        engine_of(placement).build(placement)
        if not _mark_built(placement):
            placement.refresh_from_db(fields=["stage"])
    # A build in the caller's process is not queued, so it can finish after the placement's drop.
    if placement.stage >= Stage.EMPTIED and not is_managed(placement):
        engine_of(placement).drop(placement)


@actions.action
def build_pool(pool: Pool) -> None:
    if pool.stage == Stage.RESERVED:
        _build_accounts(pool)
        engine_of(pool).build_pool(pool)
        _mark_built(pool)


@actions.action
def build_warm_account(account: Account) -> None:
    # Once it is taken, its placement's job finishes it, or drops it.
    if account.placement_id is None:
        _build_account(account)


@actions.action
def drop_placement(placement: Placement) -> None:
    if placement.stage < Stage.EMPTIED:
        return
    engine_of(placement).drop(placement)
    for account in placement.own_accounts.filter(origin=Account.Origin.MADE):
        managed_admin(account).delete_account()
    give_back(placement)


def _mark_built(resource: Resource) -> bool:
    # Only a role assignment takes time to be honoured.
    return resource.advance(Stage.BUILT if is_managed(resource) else Stage.REACHED)


def _build_accounts(resource: Resource) -> None:
    for service, name in account_names(resource).items():
        _build_account(Account.objects.get(service=service, name=name))


def _build_account(account: Account) -> None:
    if not account.ready:
        managed_admin(account).create_account()
        Account.objects.filter(pk=account.pk).update(ready=True)
