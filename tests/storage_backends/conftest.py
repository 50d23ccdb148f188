import pytest
from azure.core.credentials import AzureNamedKeyCredential

from storage_backends.files.blob import BlobFiles
from storage_backends.files.local import LocalFiles
from storage_backends.sqlite import SQLitePlacement, create_database
from storage_backends.tables import StorageAccount, TablesPlacement
from tests.support.stores import MemoryRoutes, new_id

pytest_plugins = ["tests.support.plugin"]

ENGINES = ["sqlite", "tables", "cosmos"]


@pytest.fixture(scope="session")
def account(storage_accounts):
    config = storage_accounts["shared"]
    name = config.get("name", "shared")
    credential = AzureNamedKeyCredential(name, config["key"])
    return StorageAccount(config["table_url"], config["blob_url"], credential)


@pytest.fixture
def place(request, tmp_path):
    """Make an empty placement on an engine. Those of one test share a file or table."""

    def local_files(id):
        (tmp_path / id).mkdir()
        return LocalFiles(tmp_path / id)

    def sqlite(id):
        create_database(tmp_path / "shared.sqlite3")
        return SQLitePlacement(id, local_files(id), path=tmp_path / "shared.sqlite3", shared=True)

    name = f"test{new_id()}"
    made = []

    def tables(id):
        account = request.getfixturevalue("account")
        if not made:
            made.append(account.tables.create_table(name))
            request.addfinalizer(made[0].delete_table)
            request.addfinalizer(account.blobs.create_container(name).delete_container)
        files = BlobFiles(account.blobs, name, id)
        return TablesPlacement(id, files, table=made[0], tenant="tenant")

    def cosmos(id):
        return request.getfixturevalue("cosmos_placements")(id, local_files(id), True)

    makers = {"sqlite": sqlite, "tables": tables, "cosmos": cosmos}
    return lambda engine: makers[engine](new_id())


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def routes(place, engine):
    return MemoryRoutes(place(engine))


@pytest.fixture
def on_each_engine(routes):
    with routes.request():
        yield


@pytest.fixture
def on_sqlite(place):
    routes = MemoryRoutes(place("sqlite"))
    with routes.request():
        yield routes
