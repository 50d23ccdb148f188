"""Celery: on Redis if there is one, and otherwise on a folder in the data directory."""

from typing import Any

from saas.settings.environment import DATA, env

CELERY_BROKER_URL = env.str("REDIS_URL", default="") or "filesystem://localhost"
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
# A request that sends a task must not hang while Redis is down. The job is kept and sent later.
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
    "socket_timeout": 3,
    "socket_connect_timeout": 1,
    "max_retries": 0,
}
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# Tasks run for seconds, so a worker should not hoard them while another is idle.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

if CELERY_BROKER_URL == "filesystem://localhost":
    CELERY_BROKER_TRANSPORT = "tenants.folder_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": str(DATA / "broker")}
    # With any limit, Celery's loop for this transport idles for two seconds on reaching it.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    # That loop's timer looks for new countdowns only this often. The default is a second.
    CELERY_WORKER_TIMER_PRECISION = 0.05
