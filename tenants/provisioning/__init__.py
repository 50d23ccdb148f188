"""Choose where a tenant's data goes, make that place, reach it, and give it back.

Choosing touches only the catalog. Making and dropping need management rights on Azure, so they
become jobs for the one worker that has them.
"""

from tenants.background.tasks import QUEUE, ManagementTask
from tenants.errors import NoRoom
from tenants.provisioning.allocation import allocate
from tenants.provisioning.choices import check_choice, key_instructions, regions_of
from tenants.provisioning.placements import is_instant, provision, release
from tenants.provisioning.pools import close_pool, reopen_pool
from tenants.provisioning.removal import remove_pool
from tenants.provisioning.throughput import change_tier, needs_move, set_bucket, set_throughput
from tenants.stores import connect

__all__ = [
    "QUEUE",
    "ManagementTask",
    "NoRoom",
    "allocate",
    "change_tier",
    "check_choice",
    "close_pool",
    "connect",
    "is_instant",
    "key_instructions",
    "needs_move",
    "provision",
    "regions_of",
    "release",
    "remove_pool",
    "reopen_pool",
    "set_bucket",
    "set_throughput",
]
