"""A strict stand-in for the part of Cosmos DB's wire protocol that Freehold uses.

The real SDK runs against it unpatched. It refuses what Azure is documented to refuse, and answers
400 to anything it does not know. It is one node, so it is never stale, and it throttles only when
told to, by a fault or `standin.throttles`. Its request charges are estimates.

    with CosmosStandIn(port=0, data=None) as standin:     # a free loopback port, in memory
        account = standin.resources.create_account("acme", consistency="Strong")
        client = CosmosClient(standin.endpoint("acme"), account.keys[0])

Each account is a path on the one port. The SDK sends tokens only over TLS, so pair
`DummyCredential(principal)` with `endpoint(name, tls=True)` and a role assignment.

`standin.resources` is the management side. Its methods raise `Refusal`, which has a `status`:

    accounts, account(name), database(account, name), container(account, database, name)
    create_account(name, **fields), update_account(name, **fields), delete_account(name)
    create_database(account, name, throughput), delete_database(account, name)
    create_container(account, database, resource, throughput), delete_container(...)
    set_throughput(account, database_or_container, Throughput(units, autoscale), migrate=False)
    set_indexing_policy(account, database, container, policy)
    assign_role(account, id, RoleAssignment(principal, scope, role)), remove_role(account, id)
    items(account, database, container)

The fields are those of `models.Account`: `keys=[...]` rotates keys, `key_revoked=True` revokes a
customer-managed key, and `notes` keeps whatever the caller wants to survive a restart.

For tests:

    standin.faults.inject(Fault(429, times=2), Fault("dropped", on="batch", applied=True))
    standin.faults.shorten_pages(2, 0, 1)
    standin.request_units     # the total charged so far
    standin.log               # the latest requests, as `server.Served`
    standin.latency = 0.01    # seconds added to each request

`python -m tests.standins.cosmos --port N --data DIR` serves the account LOCAL_ACCOUNT under
LOCAL_KEY, prints its endpoint when ready, and keeps its data in DIR. `fixtures` has the fixtures.
"""

import base64

from tests.standins.cosmos.auth import DummyCredential
from tests.standins.cosmos.faults import Fault
from tests.standins.cosmos.models import RoleAssignment, Throughput
from tests.standins.cosmos.server import CosmosStandIn
from tests.standins.cosmos.wire import Refusal

LOCAL_ACCOUNT = "local"
LOCAL_KEY = base64.b64encode(b"The stand-in's key is no secret.").decode()

__all__ = [
    "LOCAL_ACCOUNT",
    "LOCAL_KEY",
    "CosmosStandIn",
    "DummyCredential",
    "Fault",
    "Refusal",
    "RoleAssignment",
    "Throughput",
]
