"""The document classes that are registered with the admin, and their URLs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.module_loading import module_has_submodule

from storage_backends.documents.document import registry
from tenants.models import Role
from tenants.web.permissions import requires
from tenants.workspaces.admin.options import ModelAdmin
from tenants.workspaces.admin.pages import Pages

A = TypeVar("A", bound=type[ModelAdmin])


class AdminSite:
    def __init__(self, name: str = "workspace_admin") -> None:
        self.name = name
        self._pages: dict[type, Pages] = {}

    def register(self, models: Any, admin_class: type[ModelAdmin] = ModelAdmin, **kw: Any) -> None:
        """Add a document class, or a list of them. Keywords are options of the admin class."""
        for model in [models] if isinstance(models, type) else models:
            if not hasattr(model, "__schema__") or not issubclass(admin_class, ModelAdmin):
                raise ImproperlyConfigured(
                    f"{model.__name__}: the workspace admin takes a stored document class and a "
                    "ModelAdmin from tenants.workspaces.admin. Models go in Django's own admin."
                )
            if model in self._pages:
                raise ImproperlyConfigured(f"{model.__name__} is registered already.")
            own = type(admin_class.__name__, (admin_class,), {"__module__": model.__module__, **kw})
            self._pages[model] = Pages(own(model), self.name)

    def decorator(self, *models: type, site: "AdminSite | None" = None) -> Callable[[A], A]:
        def register(admin_class: A) -> A:
            (site or self).register(models, admin_class)
            return admin_class

        return register

    @property
    def urls(self) -> tuple[list[URLPattern], str, str]:
        """The pages, for the workspace's URLconf, once each app with documents has registered."""
        for model in list(registry.values()):
            app = apps.get_containing_app_config(model.__module__)
            if app and app.module and module_has_submodule(app.module, "admin"):
                import_module(f"{app.name}.admin")
        index = path("", requires(Role.ADMIN)(self.index), name="index")
        others = [url for pages in self._pages.values() for url in pages.urls()]
        return [index, *others], "workspace_admin", self.name

    def index(self, request: HttpRequest) -> HttpResponse:
        shown = [each for each in self._pages.values() if each.admin.has_view_permission(request)]
        shown.sort(key=lambda pages: str(pages.meta.verbose_name_plural))
        return TemplateResponse(request, "tenants/admin/index.html", {"classes": shown})
