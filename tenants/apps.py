from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules

from tenants import sandbox


class TenantsConfig(AppConfig):
    name = "tenants"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        sandbox.install()
        # Each feature keeps its own tasks, checks and receivers, which register when imported.
        for package in iter_modules([self.path], "tenants."):
            for module in ("tasks", "checks", "receivers") if package.ispkg else ():
                if find_spec(f"{package.name}.{module}"):
                    import_module(f"{package.name}.{module}")
        # So do a project's apps, in every process, whether or not it serves their views.
        autodiscover_modules("documents", "quotas", "tasks")
