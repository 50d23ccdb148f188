"""A new `startproject`, with the tutorial's files, the console, an API and a ledger."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.shelf import ADDITIONS

# Importing the sample project fails here, as it would for a team that has deleted it.
sys.modules["saas"] = None

_directory = TemporaryDirectory(prefix="shelf-")
_root = Path(_directory.name)
subprocess.run([sys.executable, "-m", "django", "startproject", "shelf", _root], env={}, check=True)
for _name, _code in ADDITIONS.items():
    (_root / _name).parent.mkdir(exist_ok=True)
    with (_root / _name).open("a") as _file:
        _file.write(_code)
sys.path.append(str(_root))

from shelf.settings import *  # noqa: E402, F403
from shelf.settings import DATABASES, FREEHOLD, INSTALLED_APPS  # noqa: E402

INSTALLED_APPS += ["tests.support.shelf.ledger"]
ROOT_URLCONF = "tests.support.shelf.site_urls"
FREEHOLD |= {"WORKSPACE_URLCONF": "tests.support.shelf.urls", "SITE_URL": "http://testserver"}
# A file, since tests use threads and an in-memory database locks whole tables between them.
DATABASES["default"]["TEST"] = {"NAME": _root / "test.sqlite3"}
DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA synchronous = OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
