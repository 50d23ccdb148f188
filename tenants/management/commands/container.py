from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.management.base import OutputWrapper

from storage_backends import StorageError
from tenants.errors import Refused
from tenants.management.actions import Options, add_action, tenant_of
from tenants.provisioning import containers
from tenants.provisioning.doctor.worker import ask
from tenants.provisioning.pools import get_pool

# Seconds to wait for the provisioning worker and for Azure.
TIMEOUT = 600


class Command(BaseCommand):
    help = "Divide Cosmos DB containers' throughput among buckets or physical partitions."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(required=True, metavar="action")
        add_action(actions, "buckets", buckets, slug=False)
        action = add_action(actions, "redistribute", redistribute, slug=False)
        whose = action.add_mutually_exclusive_group(required=True)
        whose.add_argument("--pool", help="a pool whose workspaces share a container")
        whose.add_argument("--tenant", dest="slug", help="a workspace with its own container")
        how = action.add_mutually_exclusive_group(required=True)
        how.add_argument("--partition", nargs=2, type=int, metavar=("ID", "RU/S"))
        how.add_argument("--evenly", action="store_true", help="undo any redistribution")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            options["run"](self.stdout, options)
        except (Refused, StorageError) as error:
            raise CommandError(error) from error


def buckets(out: OutputWrapper, options: Options) -> None:
    """Apply COSMOS_BUCKETS to the containers that exist already."""
    resources = list(containers.divisible_resources())
    for resource in resources:
        ask(containers.apply_buckets, resource, TIMEOUT)
    out.write(f"Containers checked: {len(resources):,}.")


def redistribute(out: OutputWrapper, options: Options) -> None:
    """Give a hot physical partition more of its container's throughput. In preview on Azure."""
    resource = get_pool(options["pool"]) if options["pool"] else tenant_of(options).route.source
    if not containers.is_divisible(resource):
        raise Refused(
            "That needs a Cosmos DB container with throughput of its own, in an account that is "
            "not listed with a key. For a container that workspaces share, name its --pool."
        )
    partition, units = options["partition"] or ("", 0)
    ask(containers.redistribute, resource, TIMEOUT, partition=str(partition), units=units)
    out.write(
        "Shared evenly." if options["evenly"] else f"Partition {partition} has {units:,} RU/s."
    )
