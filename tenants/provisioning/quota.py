"""The subscription's quota of role assignments, which tables and blob containers draw on."""

from django.db.models import Count, Q, Sum

from tenants.isolation import MODELS
from tenants.models.pools import DEDICATED, Pool
from tenants.provisioning.accounts import STORAGE, in_subscription
from tenants.provisioning.errors import NoRoom
from tenants.stores.conf import Azure, Stores

# For each principal: on a whole account (tables, blobs, delegation), and on a shared one.
ON_WHOLE_ACCOUNT, ON_SHARED_ACCOUNT = 3, 1
# On a tenant's or pool's own resources: a blob container, and on Tables a table too.
ON_RESOURCES = {"cosmos": 1, "tables": 2}


def check_role_quota() -> None:
    """Raise NoRoom if what the catalog now holds needs more assignments than there may be."""
    conf = Azure.get()
    if conf.subscription and role_assignments() > conf.role_limit:
        raise NoRoom(
            f"All {conf.role_limit:,} role assignments of AZURE_ROLE_LIMIT are in use. The "
            "service's operator can set AZURE_ROLE_SCOPE to 'account', or add a stamp."
        )


def role_assignments() -> int:
    conf = Azure.get()
    accounts = in_subscription().filter(service=STORAGE)
    counts = accounts.aggregate(all=Count("pk"), whole=Count("pk", filter=Q(workload=DEDICATED)))
    if conf.role_scope == "account":
        return int(counts["all"]) * ON_WHOLE_ACCOUNT * len(conf.principals)
    total = (
        counts["whole"] * ON_WHOLE_ACCOUNT + (counts["all"] - counts["whole"]) * ON_SHARED_ACCOUNT
    )
    managed = Pool.objects.exclude(files_account__in=["", *Stores.get().storage_accounts])
    kinds = managed.values_list("engine", "isolation").annotate(Count("pk"), Sum("used"))
    for engine, isolation, pools, placements in kinds:
        total += ON_RESOURCES[engine] * (pools if MODELS[engine, isolation].shared else placements)
    return int(total) * len(conf.principals)
