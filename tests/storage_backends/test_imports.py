import subprocess
import sys
from pathlib import Path

import storage_backends

MOVE_ON_SQLITE = """
import sys
from pathlib import Path

from django.conf import settings

settings.configure()

from storage_backends import backfill
from storage_backends.exports import export, restore
from storage_backends.files.local import LocalFiles
from storage_backends.sqlite import SQLitePlacement, create_database
from tests.storage_backends.cards import Card
from tests.support.stores import MemoryRoutes

path = Path(sys.argv[1], "shared.sqlite3")
create_database(path)
files = LocalFiles(path.parent)
source, target = (SQLitePlacement(id, files, path=path, shared=True) for id in "ab")
routes = MemoryRoutes(source)
with routes.request():
    Card(deck="A", number=1).save()
routes.move(target)
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_using_only_sqlite_loads_no_cloud_library(tmp_path):
    root = Path(storage_backends.__file__).parent.parent
    command = [sys.executable, "-c", MOVE_ON_SQLITE, tmp_path]
    loaded = set(subprocess.check_output(command, cwd=root, text=True).split())
    assert "sqlite3" in loaded
    assert not loaded & {"azure", "requests", "storages", "urllib3", "tenants"}
