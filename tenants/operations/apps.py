from importlib import import_module
from typing import Any

from django.apps import AppConfig, apps
from django.core import checks


class OperationsConfig(AppConfig):
    name = "tenants.operations"
    label = "tenants_operations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in ("conformance", "metering", "tasks", "telemetry"):
            import_module(f"{self.name}.{module}")


@checks.register("tenants")
def check_workspaces(**kwargs: Any) -> list[checks.CheckMessage]:
    if apps.is_installed("tenants.workspaces"):
        return []
    return [checks.Error("tenants.operations needs tenants.workspaces.", id="tenants.E103")]
