"""What the console's lists share: they are read-only, and change things by audited actions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join

from storage_backends import Unavailable
from tenants.errors import Refused
from tenants.models import Tenant
from tenants.operations.console.site import TITLES, console


@dataclass(frozen=True)
class Action:
    """Something an operator does to one row, after a page that explains it."""

    label: str
    # Called with the row, `by` and the form's fields. It returns what it did, for the audit log.
    run: Callable[..., str]
    permission: str
    when: Callable[[Any], object] = bool
    # Built from the posted data, with the row as initial["row"].
    form: type[forms.Form] = forms.Form


class Listing(admin.ModelAdmin):  # type: ignore[type-arg]
    row_actions: ClassVar[list[Action]] = []
    change_list_template = "tenants/operations/console/frame.html"
    actions = None
    list_display_links = None
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return console.has_permission(request)

    has_module_permission = has_view_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_add_permission = has_delete_permission = has_change_permission

    def get_urls(self) -> list[URLPattern]:
        """Rows have no pages of Django's making, which would show every column."""
        name = f"{self.opts.app_label}_{self.opts.model_name}"
        return [
            path("", console.admin_view(self.changelist_view), name=f"{name}_changelist"),
            path("<pk>/<slug:action>/", console.admin_view(self.act), name=f"{name}_act"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = TITLES[self.model.__name__]
        context = {"parent": "admin/change_list.html", "title": title, "about": self.__doc__}
        return super().changelist_view(request, context | (extra_context or {}))

    def act(self, request: HttpRequest, pk: str, action: str) -> HttpResponse:
        chosen = next((each for each in self.row_actions if each.run.__name__ == action), None)
        if chosen and not request.user.has_perm(chosen.permission):
            raise PermissionDenied(f"This needs the permission {chosen.permission}.")
        if chosen is None or (row := self.get_object(request, pk)) is None:
            raise Http404
        if not chosen.when(row):
            messages.warning(request, f"“{chosen.label}” no longer applies to {_subject(row)}.")
            return redirect(self.url_after(row))
        posted = request.POST if request.method == "POST" else None
        form = chosen.form(posted, initial={"row": row})
        if form.is_valid():
            try:
                done = chosen.run(row, by=request.user, **form.cleaned_data)
            except (Refused, Unavailable) as error:
                form.add_error(None, str(error))
            else:
                _audit(request, row, done)
                messages.success(request, f"{done}.")
                return redirect(self.url_after(row))
        context = {"form": form, "action": chosen, "about": chosen.run.__doc__}
        title = f"{chosen.label}: {_subject(row)}"
        return console.page(request, "action", title=title, back=self.url_after(row), **context)

    def url_after(self, row: Any) -> str:
        return reverse(f"console:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def get_list_display(self, request: HttpRequest) -> Any:
        """End with a column of buttons, for an operator who may press any."""

        @admin.display(description="Actions")
        def buttons(row: Any) -> str:
            return self.buttons_for(request, row)

        may_act = any(request.user.has_perm(action.permission) for action in self.row_actions)
        return [*self.list_display, buttons] if may_act else self.list_display

    def buttons_for(self, request: HttpRequest, row: Any) -> str:
        name = f"console:{self.opts.app_label}_{self.opts.model_name}_act"
        links = [
            (reverse(name, args=[row.pk, action.run.__name__]), action.label)
            for action in self.row_actions
            if request.user.has_perm(action.permission) and action.when(row)
        ]
        return format_html_join(" ", '<a class="button" href="{}">{}</a>', links)

    @admin.display(description="Workspace", ordering="tenant__slug")
    def workspace_link(self, row: Any) -> str | None:
        return link_to(row.tenant.pk, row.tenant.slug) if row.tenant else None


def link_to(tenant_id: Any, slug: str) -> str:
    return format_html('<a href="{}">{}</a>', reverse("console:tenant", args=[tenant_id]), slug)


def meter(used: float, most: float, unit: str) -> str:
    return format_html(
        '<progress value="{}" max="{}" aria-label="{}"></progress> {}',
        *(used, most, unit, f"{used:,} of {most:,} {unit}"),
    )


def _subject(row: Model) -> str:
    tenant = getattr(row, "tenant", None)
    return f"{tenant} ({row})" if isinstance(tenant, Tenant) else str(row)


def _audit(request: HttpRequest, row: Model, done: str) -> None:
    LogEntry.objects.create(
        user_id=request.user.pk,  # type: ignore[misc]  # Only staff get this far.
        content_type=ContentType.objects.get_for_model(row),
        object_id=str(row.pk),
        object_repr=_subject(row)[:200],
        action_flag=CHANGE,
        change_message=done,
    )
