from importlib import import_module

from django.apps import AppConfig


class TrackerConfig(AppConfig):
    name = "saas.tracker"

    def ready(self) -> None:
        # Every process needs these tasks too, which are not in the module that `tenants` finds.
        for module in ("imports.tasks", "upkeep"):
            import_module(f"{self.name}.{module}")
