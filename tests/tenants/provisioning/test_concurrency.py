"""Sign-ups that arrive together, on PostgreSQL, where transactions really overlap."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import tenants
from tests.tenants.provisioning.conftest import HOME, tier_for

SIGN_UPS = """
import json, sys, django
from django.conf import settings
settings.configure(**json.loads(sys.argv[1]))
django.setup()
from concurrent.futures import ThreadPoolExecutor
from django.core.management import call_command
from tenants.models import Tenant
from tenants.models import Account, Pool
from tenants.provisioning import NoRoom, allocate
from tenants.tiers import get_tier

def sign_up(number):
    tier = get_tier("tables_account" if number % 4 == 0 else "cosmos_shared_throughput")
    try:
        return allocate(Tenant.objects.create(slug=f"t{number}"), tier).account
    except NoRoom:
        return None

call_command("migrate", "tenants", verbosity=0)
with ThreadPoolExecutor(16) as pool:
    accounts = list(pool.map(sign_up, range(80)))
print(json.dumps({
    "own": sorted(filter(None, accounts[::4])),
    "pools": [[pool.used, pool.placements.count()] for pool in Pool.objects.all()],
    "cosmos": list(Account.objects.filter(service="cosmos").values_list("load", flat=True)),
}))
"""


def test_sign_ups_at_once_overfill_nothing_and_open_no_pool_too_many(postgres, tmp_path):
    spare = {"table_url": "", "blob_url": "", "key": "a2V5", "workload": "dedicated"}
    keys = {
        "REGIONS": [HOME],
        "TIERS": [tier_for("cosmos", "shared_throughput"), tier_for("tables", "account")],
        "COSMOS_ACCOUNTS": {"shared": {"endpoint": "", "key": "a2V5"}},
        "STORAGE_ACCOUNTS": dict.fromkeys("abcde", spare)
        | {"files": spare | {"workload": "shared"}},
    }
    url = urlsplit(postgres())
    catalog = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "NAME": url.path[1:]}
    settings = {
        "INSTALLED_APPS": ["django.contrib.auth", "django.contrib.contenttypes", "tenants"],
        "DATABASES": {"default": {"ENGINE": "django.db.backends.postgresql", **catalog}},
        "SECRET_KEY": "for a test",
        "FREEHOLD": {**keys, "PROFILE": "hybrid", "DATA": str(tmp_path)},
    }
    command = [sys.executable, "-c", SIGN_UPS, json.dumps(settings)]
    root = Path(tenants.__file__).parents[1]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "own": list("abcde"),
        "pools": [[25, 25], [25, 25], [10, 10]],
        "cosmos": [3 * 26],
    }
