from importlib import import_module

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules

from tenants import sandbox

# These register tasks, checks and receivers when they are imported.
MODULES = [
    "checks",
    "background.tasks",
    "lifecycle.search",
    "lifecycle.stocktaking",
    "lifecycle.tasks",
    "moves.tasks",
    "provisioning.checks",
    "provisioning.tasks",
    "schemas.checks",
    "storage_quota",
    "web.handoff",
]


class TenantsConfig(AppConfig):
    name = "tenants"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        sandbox.install()
        for module in MODULES:
            import_module(f"{self.name}.{module}")
        # So do a project's apps, in every process, whether or not it serves their views.
        autodiscover_modules("documents", "quotas", "tasks")
