from typing import Any

from django.apps import apps
from django.core import checks


@checks.register("tenants")
def check_workspaces(**kwargs: Any) -> list[checks.CheckMessage]:
    if apps.is_installed("tenants.workspaces"):
        return []
    return [checks.Error("tenants.operations needs tenants.workspaces.", id="tenants.E103")]
