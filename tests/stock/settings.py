"""The tutorial's project: a new `startproject`, with that page's files and a ledger app."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.manual import TUTORIAL_FILES, append

_directory = TemporaryDirectory(prefix="shelf-")
_root = Path(_directory.name)
subprocess.run([sys.executable, "-m", "django", "startproject", "shelf", _root], env={}, check=True)
for _name, _code in TUTORIAL_FILES:
    append(_root / _name, _code)
sys.path.append(str(_root))

from shelf.settings import *  # noqa: E402, F403
from shelf.settings import DATABASES, INSTALLED_APPS  # noqa: E402

INSTALLED_APPS += ["tests.stock.ledger"]
# A file, since tests use threads and an in-memory database locks whole tables between them.
DATABASES["default"]["TEST"] = {"NAME": _root / "test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA synchronous = OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
