import logging
import secrets
from pathlib import Path
from unittest.mock import patch

from celery import Task
from django.conf import settings
from django.core.management import call_command
from django.test import override_settings

from benchmarks import mix
from benchmarks.inside.plain_tracker import PlainTracker
from storage_backends import markers
from storage_backends.cosmos import CosmosAccount
from tenants.lifecycle.search import tidy_search
from tenants.testing.settings import changed, isolated
from tenants.testing.worker import Worker
from tenants.testing.workspace import Workspace

worker = Worker()


def set_up(directory, storage, cosmos):
    """Serve requests and run tasks in this process, where their calls can be heard."""
    freehold = changed(
        isolated(settings.FREEHOLD, Path(directory)),
        STORAGE_ACCOUNTS=storage,
        COSMOS_ACCOUNTS={"shared": cosmos},
        COSMOS_BACKGROUND_SHARE=1000,
    )
    override_settings(FREEHOLD=freehold, ALLOWED_HOSTS=["*"]).enable()
    patch.object(Task, "apply_async", lambda *args, **kwargs: worker.hold(*args, **kwargs)).start()
    # Markers are deleted after a day, which is part of what a request costs.
    patch.object(markers, "KEPT_FOR", -1).start()
    logging.disable(logging.INFO)
    call_command("migrate", verbosity=0)


def through_api(client, profile, processes, size, rounds):
    def upkeep():
        with workspace.enter():
            tidy_search()
            worker.run()
            markers.collect_garbage(600)

    with override_settings(FREEHOLD=changed(settings.FREEHOLD, PROFILE=profile)):
        workspace = Workspace.create(f"{profile}-{processes}", worker, unlimited=True)
        worker.run()
        bill = mix.play(getattr(mix, client)(workspace), upkeep, size, rounds, processes)
    return bill.averages("request_units" if profile == "cosmos" else "entities")


def plain(cosmos, counts, size, rounds):
    account = CosmosAccount(cosmos["endpoint"], cosmos["key"], cosmos.get("single_node", False))
    database = account.client().create_database(f"plain-{secrets.token_hex(4)}")
    bill = mix.play(PlainTracker(database, counts), size=size, rounds=rounds)
    return bill.averages("request_units")
