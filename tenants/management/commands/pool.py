import time
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.management.base import OutputWrapper
from django.db.models import Count, Q
from pydantic import ValidationError

from storage_backends import StorageError
from tenants.errors import Refused
from tenants.management.actions import Options, add_action
from tenants.models import Account, Job, Pool, Stage
from tenants.models.placements import DEDICATED
from tenants.provisioning import QUEUE, close_pool, reopen_pool, set_throughput
from tenants.provisioning.placements import provision_pool
from tenants.provisioning.pools import add_pool, get_pool
from tenants.provisioning.removal import remove_pool
from tenants.tiers import Throughput, get_tier


class Command(BaseCommand):
    help = "Register, list, close and remove the pools that tenants are placed in."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, metavar="action")

        def on_a_pool(run: Any) -> ArgumentParser:
            action = add_action(actions, run.__name__, run, slug=False)
            action.add_argument("name", help="the pool's name")
            return action

        add_action(actions, "list", list_all, slug=False)
        action = on_a_pool(add)
        action.add_argument("--tier", required=True, help="sets its model, size and throughput")
        action.add_argument("--account", default="", help="for records; default: any with room")
        action.add_argument(
            "--files-account", default="", help="a Cosmos DB pool's storage account"
        )
        action.add_argument("--region", default="", help="default: the tier's first")
        action.add_argument("--workload", help="another than the tier's, to fill it only by moves")
        on_a_pool(close).add_argument("--account", action="store_true", help="and its account")
        on_a_pool(reopen)
        on_a_pool(remove)
        modes = on_a_pool(throughput).add_mutually_exclusive_group(required=True)
        modes.add_argument("--manual", type=int, metavar="RU/S")
        modes.add_argument("--autoscale", type=int, metavar="MOST")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](self.stdout, options)
        except (Refused, StorageError) as error:
            raise CommandError(error) from error
        except ValidationError as error:
            raise CommandError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error


def add(out: OutputWrapper, options: Options) -> None:
    """Register a pool, and have its table, or its database and container, made."""
    tier = get_tier(options["tier"])
    if options["workload"]:
        tier = tier.model_validate(tier.model_dump() | {"workload": options["workload"]})
    places = {name: options[name] for name in ("region", "account", "files_account")}
    pool = add_pool(options["name"], tier, **places)
    later = "" if provision_pool(pool) else " The provisioning worker will build it."
    out.write(f"Added {pool}, with room for {pool.capacity:,} workspaces.{later}")


def list_all(out: OutputWrapper, options: Options) -> None:
    """List the pools, their accounts, the warm pool of own accounts, and unfinished jobs."""
    row = "{:<14} {:<25} {:<10} {:<14} {:<25} {:>13}  {}".format
    out.write(row("POOL", "MODEL", "WORKLOAD", "REGION", "ACCOUNT", "USED", "STATE"))
    for pool in Pool.objects.all():
        state = _state(pool.is_open, pool.stage >= Stage.BUILT)
        kind, used = f"{pool.engine}/{pool.isolation}", f"{pool.used:,}/{pool.capacity:,}"
        out.write(row(pool.name, kind, pool.workload, pool.region, pool.account, used, state))
    for account in Account.objects.exclude(workload=DEDICATED):
        load = f"{account.load:,} of {account.limit:,} {account.unit} set aside"
        out.write(f"The {account} is {_state(account.is_open, account.ready)}, with {load}.")
    warm = (
        Account.objects.warm_pool().order_by("service", "region").values_list("service", "region")
    )
    counted = warm.annotate(made=Count("pk", filter=Q(ready=True)), ordered=Count("pk"))
    for service, region, made, ordered in counted:
        label = Account.Service(service).label
        out.write(f"Warm pool in {region}: {made} of {ordered} {label} accounts ready.")
    for job in Job.objects.filter(queue=QUEUE).order_by("created"):
        out.write(f"Job {job}: {job.cause or 'under way'}")


def close(out: OutputWrapper, options: Options) -> None:
    """Place no more workspaces in a pool. Those in it stay."""
    pool = get_pool(options["name"])
    close_pool(pool, with_account=options["account"])
    out.write(f"Closed {pool}, which holds {pool.used:,} placements.")


def reopen(out: OutputWrapper, options: Options) -> None:
    """Place workspaces in a closed pool, and pools in its account, again."""
    reopen_pool(pool := get_pool(options["name"]))
    out.write(f"Reopened {pool}.")


def remove(out: OutputWrapper, options: Options) -> None:
    """Delete a pool that both the catalog and its store show to be empty, and wait for that."""
    pool = get_pool(options["name"])
    while not remove_pool(pool):
        time.sleep(0.5)
    out.write(f"Removed {pool}.")


def throughput(out: OutputWrapper, options: Options) -> None:
    """Change the throughput that a pool's workspaces share, and wait until Azure shows it."""
    pool = get_pool(options["name"])
    mode = "autoscale" if options["manual"] is None else "manual"
    wanted = Throughput.model_validate({"mode": mode, "units": options[mode]})
    while not set_throughput(pool, wanted):
        time.sleep(0.5)
    out.write(f"{pool} has {wanted}.")


def _state(is_open: bool, is_built: bool) -> str:
    return "closed" if not is_open else "open" if is_built else "being built"
