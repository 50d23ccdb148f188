import gc
import os

from celery import Celery
from celery.signals import worker_init

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "saas.settings")

app = Celery("freehold")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Celery's current app is otherwise per thread, and a web server has many.
app.set_default()


@worker_init.connect
def _freeze(**signal: object) -> None:
    """Keep the loaded code out of full collections, which take a tenth of an import's time."""
    gc.collect()
    gc.freeze()
