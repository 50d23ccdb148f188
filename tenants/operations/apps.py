from importlib import import_module

from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "tenants.operations"
    label = "tenants_operations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        for module in ("checks", "metering", "tasks", "telemetry"):
            import_module(f"{self.name}.{module}")
