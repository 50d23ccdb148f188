"""Each of the eight models, made through the management SDKs and reached with an identity."""

import pytest
from django.core.files.base import ContentFile

from storage_backends import Unavailable, calls
from storage_backends.contract import IndexEntry, Record, Write
from storage_backends.errors import ConditionFailed
from tenants.models import Account, Job
from tenants.models.placements import DEDICATED
from tenants.provisioning import connect, is_instant
from tests.standins.management.identity import APPLICATION
from tests.tenants.provisioning.conftest import EIGHT, reserve

# Where the 400 RU/s and the application's role belong: on the pool's database or container (P),
# on the tenant's (T), or on the account.
COSMOS_LAYOUTS = {
    "partition_key": ("/dbs/P/colls/tenants", "/dbs/P/colls/tenants"),
    "shared_throughput": ("/dbs/P", "/dbs/P/colls/T"),
    "container": ("/dbs/P/colls/T", "/dbs/P/colls/T"),
    "database": ("/dbs/T", "/dbs/T"),
    "account": ("/dbs/T/colls/records", "/"),
}


def everything_in(azure):
    """Name every resource and role assignment in the subscription."""
    return repr(azure.data_plane.resources.accounts.values()) + azure.state.model_dump_json()


@pytest.mark.parametrize("tier", [tier["name"] for tier in EIGHT])
def test_a_placement_keeps_the_contract_and_leaves_nothing_behind(azure, build, drop, tier):
    ours, theirs = build(tier), build(tier)
    stored, neighbour = connect(ours), connect(theirs)
    slot, first = stored.partition(3), Record("a!", "1", "detail", {"i": "x!"}, ("f",))

    [first.version] = slot.commit([Write(None, first)])
    assert slot.get("a!") == first
    assert slot.index_range("i", "a", "z", 5) == [IndexEntry("x!", "a!", "1")]
    slot.commit([Write(first, Record("a!", "2"))])
    with pytest.raises(ConditionFailed):
        slot.commit([Write(None, Record("b!", "1")), Write(first, Record("a!", "3"))])
    assert slot.key_range("a", "z", 5) == [Record("a!", "2")]
    assert neighbour.partition(3).key_range("a", "z", 5) == []

    stored.files.save("f", ContentFile(b"ours"))
    neighbour.files.save("g", ContentFile(b"theirs"))
    assert stored.files.listdir("")[1] == ["f"]
    with stored.files.open("f") as file:
        assert file.read() == b"ours"

    drop(ours)
    assert ours.id not in everything_in(azure)
    assert neighbour.files.exists("g")
    assert not Job.objects.exists()
    if ours.model.dedicated:
        assert ours.account not in everything_in(azure)
        assert ours.files_account not in everything_in(azure)
        assert {each.placement for each in Account.objects.filter(workload=DEDICATED)} == {theirs}
    elif ours.model.shared:
        assert not stored.files.exists("f")
    else:
        with pytest.raises(Unavailable):
            slot.get("a!")


@pytest.mark.parametrize("isolation", COSMOS_LAYOUTS)
def test_throughput_and_roles_are_where_the_cosmos_model_puts_them(azure, build, isolation):
    """https://github.com/Azure/azure-sdk-for-python/issues/40120: a token creates no database."""
    placement = build(f"cosmos_{isolation}")
    account = azure.data_plane.resources.account(placement.account)
    billed = {
        f"/dbs/{name}" + (f"/colls/{each.name}" if each is not database else ""): each.throughput
        for name, database in account.databases.items()
        for each in (database, *database.containers.values())
        if each.throughput
    }
    on, scope = (
        path.replace("P", str(placement.pool_id)).replace("T", placement.own_name)
        for path in COSMOS_LAYOUTS[isolation]
    )
    assert {path: each.units for path, each in billed.items()} == {on: 400}
    assert [(role.principal, role.scope) for role in account.roles.values()] == [
        (APPLICATION, scope)
    ]
    assert (account.consistency, account.local_auth) == ("Strong", False)
    assert {call.method for call in azure.data_plane.log if call.kind == "metadata"} == {"GET"}


def test_storage_roles_are_the_tenants_until_the_scope_is_widened(azure, build, configure):
    def roles():
        return {(role.role, role.resource) for role in azure.state.roles.values()}

    name = build("tables_table").own_name
    assert roles() == (narrow := {("table", name), ("blob", name), ("delegator", "")})
    configure(AZURE_ROLE_SCOPE="account")
    build("tables_table"), build("tables_table")
    assert roles() == narrow | {("table", ""), ("blob", "")}


@pytest.mark.parametrize("tier", ["tables_shared_table", "cosmos_partition_key"])
def test_joining_a_shared_pool_needs_no_worker_and_no_call(azure, build, worker, tier):
    assert not is_instant(reserve(tier))
    build(tier)
    made = []
    with calls.listen(made.append):
        assert is_instant(build(tier))
    assert (made, list(worker.queue)) == ([], [])


def test_connecting_makes_no_call_and_no_statement(azure, django_assert_num_queries):
    placements = [reserve(tier["name"]) for tier in EIGHT]
    fresh, made = list(type(placements[0]).objects.all()), []
    with django_assert_num_queries(0), calls.listen(made.append):
        assert len({connect(placement).files.location for placement in fresh}) == len(EIGHT)
    assert not made
    assert not azure.log


def test_a_deleted_tables_name_is_never_used_again(azure, build, drop):
    """https://github.com/petabridge/Akka.Persistence.Azure/issues/10"""
    drop(first := build("tables_table"))
    build("tables_table", pool=first.pool)
    made = [
        path for method, path, _ in azure.log if method == "PUT" and path.split("/")[-2] == "tables"
    ]
    assert len(set(made)) == len(made) == 2
