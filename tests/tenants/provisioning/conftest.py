import io
import time

import pytest
from django.core.management import call_command

from storage_backends.cosmos import CosmosAccount
from tenants.isolation import MODELS
from tenants.models import Tenant
from tenants.provisioning import allocate, provision, release
from tenants.tiers import get_tier
from tests.standins.cosmos import CosmosStandIn
from tests.standins.management.server import ManagementStandIn
from tests.support.stores import new_id

HOME, ABROAD = "eastus", "westeurope"
KEY = "https://acme.vault.azure.net/keys/tracker"


def tier_for(engine, isolation, **options):
    """Return the settings of a tier that is named after its model."""
    tier = {"name": f"{engine}_{isolation}", "engine": engine, "isolation": isolation}
    if engine == "cosmos":
        tier["throughput"] = {"mode": "manual", "units": 400}
    return tier | {"customer_key": isolation == "account"} | options


EIGHT = [tier_for(*model) for model in MODELS if model[0] != "sqlite"]


@pytest.fixture
def azure(transactional_db, configure, storage_accounts, tmp_path, keep_working):
    """An empty subscription, with a tier for each model. No account is listed with a key."""
    with (
        CosmosStandIn() as cosmos,
        ManagementStandIn(cosmos, storage_accounts["shared"], tmp_path) as azure,
    ):
        configure(
            **azure.settings,
            TIERS=EIGHT,
            REGIONS=[HOME, ABROAD],
            AZURE_POLL_SECONDS=0,
            COSMOS_BACKGROUND_SHARE=1000,
        )
        yield azure
        for name in {call.account for call in cosmos.log}:
            CosmosAccount(cosmos.endpoint(name, tls=True), "").disconnect()
        for name in list(azure.state.accounts):
            azure.storage.delete(name)


@pytest.fixture
def keep_working(monkeypatch, worker):
    """Run the provisioning worker's tasks whenever a command stops to wait for it."""

    class Clock:
        monotonic = time.monotonic

        def sleep(seconds):  # noqa: N805
            worker.run()

    for module in (
        "lifecycle.creation",
        "management.commands.pool",
        "provisioning.doctor.worker",
        "provisioning.survey",
    ):
        monkeypatch.setattr(f"tenants.{module}.time", Clock)


def reserve(tier, **options):
    return allocate(Tenant.objects.create(slug=new_id()), get_tier(tier), **options)


@pytest.fixture
def build(worker):
    """Return a function that reserves a placement on a tier and sees it provisioned."""

    def build(tier, **options):
        placement = reserve(tier, **options)
        finish(worker, provision, placement)
        placement.refresh_from_db()
        return placement

    return build


@pytest.fixture
def drop(worker):
    return lambda placement: finish(worker, release, placement, 10, even_if_open=True)


def finish(worker, step, *arguments, **options):
    if not step(*arguments, **options):
        worker.run()
        assert step(*arguments, **options)


def manage(*arguments):
    out = io.StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue()
