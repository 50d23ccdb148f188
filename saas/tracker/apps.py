from importlib import import_module

from django.apps import AppConfig


class TrackerConfig(AppConfig):
    name = "saas.tracker"

    def ready(self) -> None:
        # Every process needs all the documents, the quota and the tasks, pages or no pages.
        for module in ("tasks", "imports.tasks", "upkeep"):
            import_module(f"{self.name}.{module}")
