"""A Cosmos DB account's databases, containers, throughput and data roles."""

import uuid
from functools import partial

from azure.mgmt.cosmosdb import types

from tests.standins.cosmos import RoleAssignment, Throughput
from tests.standins.management.identity import PROVIDERS
from tests.standins.management.wire import Reply, check, missing, only, require, unknown

ROLES = {
    "00000000-0000-0000-0000-000000000001": "reader",
    "00000000-0000-0000-0000-000000000002": "contributor",
}
_ENDS = ("target", "source")


def serve_contents(resources, operations, account, method, path, body):
    """Answer a read at once. Whether a change succeeds is known only from its operation."""
    match path:
        case _, database, "containers", container, *_, "retrieveThroughputDistribution":
            found = resources.container(account.name, database, container)
            read = partial(_distribution, found, body["properties"]["resource"])
            return Reply(202, headers=operations.start(found.rid, read, header="Location"))
        case "sqlDatabases", database, "containers" if method == "GET":
            names = resources.database(account.name, database).containers
            return Reply(200, {"value": [{"name": name} for name in names]})
        case "sqlRoleAssignments", id:
            outcome = _role(resources, account, method, id, body)
        case "sqlDatabases", database, "containers", container, *rest:
            outcome = _resource(resources, account, method, [database, container], rest, body)
        case "sqlDatabases", database, *rest:
            outcome = _resource(resources, account, method, [database], rest, body)
        case _:
            raise unknown("/".join(path))
    if callable(outcome):
        return Reply(202, headers=operations.start(account.name, outcome))
    return Reply(200, {"properties": outcome})


def _resource(resources, account, method, names, rest, body):
    kind = "container" if names[1:] else "database"
    if (method, rest) == ("PUT", []):
        return _creation(resources, account, kind, names, body)
    found = getattr(resources, kind)(account.name, *names)
    if not rest and method == "GET":
        return {"resource": {"id": found.name}}
    if not rest and method == "DELETE":
        return partial(getattr(resources, f"delete_{kind}"), account.name, *names)
    require(not account.serverless, "A serverless account has no throughput.")
    if not (current := found.throughput):
        raise missing(f"The throughput of {found.name}")
    change = partial(resources.set_throughput, account.name, found)
    match method, *rest:
        case "GET", "throughputSettings", "default":
            return {"resource": _offer(current) | {"throughputBuckets": found.buckets}}
        case "PUT", "throughputSettings", "default":
            check(body, types.ThroughputSettingsUpdateParameters)
            offer = dict(body["properties"]["resource"])
            buckets = offer.pop("throughputBuckets", [])
            bursts = account.notes.get("properties", {}).get("enableBurstCapacity")
            require(not (buckets and (bursts or kind == "database")), "It cannot have buckets.")
            require(not found.partition_units, "Its throughput has been redistributed.")
            return partial(_replace_offer, found, change, _throughput(offer), buckets)
        case "POST", "throughputSettings", "default", "redistributeThroughput":
            return partial(_redistribute, found, body["properties"]["resource"])
        case "POST", "throughputSettings", "default", "migrateToAutoscale" if not current.autoscale:
            most = -(-current.units // 1000) * 1000
            return partial(change, Throughput(units=most, autoscale=True), migrate=True)
        case "POST", "throughputSettings", "default", "migrateToManualThroughput" if (
            current.autoscale
        ):
            return partial(change, Throughput(units=current.units), migrate=True)
    raise unknown(f"{method} {'/'.join(rest)} here")


def _replace_offer(resource, change, throughput, buckets):
    resource.buckets = buckets
    change(throughput)


def _shares(container):
    """Azure starts a container on one physical partition for each 6,000 RU/s, or 10,000 at most."""
    units = container.throughput.units
    count = -(-units // (10_000 if container.throughput.autoscale else 6000))
    return list(container.partition_units) or [units / count] * count


def _distribution(container, question):
    require(question == {"physicalPartitionIds": [{"id": "-1"}]}, "Ask for every partition.")
    shares = [{"id": str(id), "throughput": units} for id, units in enumerate(_shares(container))]
    return {"properties": {"resource": {"physicalPartitionThroughputInfo": shares}}}


def _redistribute(container, change):
    targets, sources = (change[f"{end}PhysicalPartitionThroughputInfo"] for end in _ENDS)
    shares = _shares(container)
    require(change["throughputPolicy"] == ("custom" if targets else "equal"), "Wrong policy.")
    for target in targets:
        taken = target["throughput"] - shares[int(target["id"])]
        shares[int(target["id"])] += taken
        for source in sources:
            shares[int(source["id"])] -= taken / len(sources)
    require(all(100 <= units <= 10_000 for units in shares), "A partition has 100 to 10,000 RU/s.")
    container.partition_units = shares if targets else []


def _creation(resources, account, kind, names, body):
    check(body, getattr(types, f"Sql{kind.title()}CreateUpdateParameters"))
    properties = only(body, "properties")["properties"]
    resource, throughput = properties["resource"], _throughput(properties.get("options", {}))
    require(resource["id"] == names[-1], "The id in the body must be the name in the address.")
    if kind == "database":
        only(resource, "id")
        return partial(resources.create_database, account.name, names[0], throughput)
    only(resource, "id", "partitionKey", "indexingPolicy")
    return partial(resources.create_container, account.name, names[0], resource, throughput)


def _throughput(options):
    require(len(only(options, "throughput", "autoscaleSettings")) < 2, "Give one kind only.")
    if autoscale := options.get("autoscaleSettings"):
        return Throughput(units=autoscale["maxThroughput"], autoscale=True)
    return Throughput(units=options["throughput"]) if options else None


def _offer(throughput):
    if not throughput.autoscale:
        return {"throughput": throughput.units}
    scale = {"maxThroughput": throughput.units}
    return {"throughput": throughput.units // 10, "autoscaleSettings": scale}


def _role(resources, account, method, id, body):
    require(str(uuid.UUID(id)) == id, "A role assignment's id is a GUID.")
    if method != "PUT" and id not in account.roles:
        raise missing("The role assignment")
    if method == "GET":
        return {"principalId": account.roles[id].principal}
    if method == "DELETE":
        return partial(resources.remove_role, account.name, id)
    check(body, types.SqlRoleAssignmentCreateUpdateParameters)
    properties = body["properties"]
    root = f"{PROVIDERS}/Microsoft.DocumentDB/databaseAccounts/{account.name}"
    role = properties["roleDefinitionId"].removeprefix(f"{root}/sqlRoleDefinitions/")
    require(role in ROLES and properties["scope"].startswith(root), "The role or scope is wrong.")
    scope = properties["scope"].removeprefix(root) or "/"
    if names := scope.split("/")[2::2]:
        # Its database or container must exist.
        (resources.container if names[1:] else resources.database)(account.name, *names)
    assignment = RoleAssignment(principal=properties["principalId"], scope=scope, role=ROLES[role])
    return partial(resources.assign_role, account.name, id, assignment)
