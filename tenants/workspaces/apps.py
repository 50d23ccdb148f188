from importlib import import_module

from django.apps import AppConfig


class WorkspacesConfig(AppConfig):
    name = "tenants.workspaces"
    label = "tenants_workspaces"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in ("checks", "domains", "plans", "receivers", "submissions"):
            import_module(f"{self.name}.{module}")
