"""For each Azure engine: Freehold's placements, and what plain SDK code would do instead.

The plain tracker keeps one row an issue, with a property for each field and no counter. It
reports each call as a backend would, so that one listener can add up both.
"""

import math
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from azure.core import MatchConditions
from azure.core.credentials import AzureNamedKeyCredential
from azure.cosmos import CosmosClient, PartitionKey
from azure.data.tables import TableClient

from storage_backends import calls
from storage_backends.cosmos import Container, CosmosAccount, CosmosPlacement, container_definition
from storage_backends.files.local import LocalFiles
from storage_backends.slots import SLOTS
from storage_backends.tables import StorageAccount, TablesPlacement
from tenants.testing.azurite import KEY
from tests.standins.cosmos import LOCAL_ACCOUNT, LOCAL_KEY

NO_FILES = LocalFiles(Path("unused"))


def hundreds(rows):
    rows = iter(rows)
    while batch := list(islice(rows, 100)):
        yield batch


class Tables:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/shared"
        self.credential = AzureNamedKeyCredential("shared", KEY)
        self.account = StorageAccount(self.url, self.url, self.credential)

    def create(self, id):
        self.account.tables.create_table(f"t{id}")
        return id

    def drop(self, id):
        self.account.tables.delete_table(f"t{id}")

    def placement(self, id):
        return TablesPlacement(id, NO_FILES, table=self.account.table(f"t{id}"), tenant="t")

    def client(self, id):
        return TableClient(self.url, f"t{id}", credential=self.credential)

    def copy(self, source, target):
        table = self.client(target)
        for _, rows in groupby(self.client(source).list_entities(), itemgetter("PartitionKey")):
            for batch in hundreds(rows):
                table.submit_transaction([("create", entity) for entity in batch])

    def plain(self, id):
        return PlainTable(self.client(self.create(id)))


class PlainTable:
    def __init__(self, table):
        self.table = table

    def add(self, number, fields):
        self.table.create_entity({**fields, "PartitionKey": "WEB", "RowKey": f"{number:08}"})
        _report(1)

    def get(self, number):
        _report(1)
        return self.table.get_entity("WEB", f"{number:08}")

    def page(self, size):
        _report(size)
        pages = self.table.query_entities("PartitionKey eq 'WEB'", results_per_page=size).by_page()
        return list(next(pages))

    def close(self, number):
        entity = self.get(number)
        entity["status"] = "done"
        self.table.update_entity(entity, match_condition=MatchConditions.IfNotModified)
        _report(1)


class Cosmos:
    def __init__(self, port):
        endpoint = f"http://127.0.0.1:{port}/{LOCAL_ACCOUNT}/"
        self.account = CosmosAccount(endpoint, LOCAL_KEY)
        self.database = CosmosClient(endpoint, LOCAL_KEY).create_database_if_not_exists("bench")

    def create(self, id):
        policy = container_definition(shared=False)["indexingPolicy"]
        self.database.create_container(id, PartitionKey("/scope"), indexing_policy=policy)
        return id

    def drop(self, id):
        self.database.delete_container(id)

    def placement(self, id):
        container = Container(self.account, "bench", id, False, math.inf)
        return CosmosPlacement(id, NO_FILES, container=container, tenant="t", shared=False)

    def copy(self, source, target):
        old, new = map(self.database.get_container_client, (source, target))
        for scope in (f"{source}-{slot:02}" for slot in SLOTS):
            for batch in hundreds(_first_items(old, scope, 10**6)):
                new.execute_item_batch([("create", (item,)) for item in batch], scope)

    def plain(self, id):
        return PlainContainer(self.database.create_container(id, PartitionKey("/project")))


class PlainContainer:
    def __init__(self, container):
        self.container = container

    def add(self, number, fields):
        item = {**fields, "project": "WEB", "id": f"{number:08}"}
        self._write("create", (item,), {})

    def get(self, number):
        return self.container.read_item(f"{number:08}", "WEB", response_hook=_charge)

    def page(self, size):
        return list(_first_items(self.container, "WEB", size, response_hook=_charge))

    def close(self, number):
        item = self.get(number) | {"status": "done"}
        self._write("replace", (item["id"], item), {"if_match_etag": item["_etag"]})

    def _write(self, *operation):
        """As a batch of one, since the stand-in knows no other way to write."""
        self.container.execute_item_batch([operation], "WEB", response_hook=_charge)


def _first_items(container, partition, limit, **options):
    """The stand-in knows one shape of query, so the bounds here admit everything."""
    bounds = {"@limit": limit, "@start": "", "@stop": "~"}
    return container.query_items(
        "SELECT TOP @limit * FROM c WHERE c.id >= @start AND c.id < @stop ORDER BY c.id",
        parameters=[{"name": name, "value": value} for name, value in bounds.items()],
        partition_key=partition,
        max_item_count=1000,
        **options,
    )


def _charge(headers, body):
    _report(int(headers.get("x-ms-item-count", 1)), float(headers["x-ms-request-charge"]))


def _report(entities, request_units=0.0):
    calls.report(calls.Call("plain", "", 0, entities, request_units))
