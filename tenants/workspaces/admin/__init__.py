"""An admin for documents, inside each workspace and for its admins. Its names are Django's."""

from django.contrib.admin import SimpleListFilter, action, display

from tenants.workspaces.admin.options import ModelAdmin, StackedInline, TabularInline
from tenants.workspaces.admin.sites import AdminSite

site = AdminSite()
register = site.decorator

__all__ = [
    "AdminSite",
    "ModelAdmin",
    "SimpleListFilter",
    "StackedInline",
    "TabularInline",
    "action",
    "display",
    "register",
    "site",
]
