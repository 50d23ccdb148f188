"""The admin's pages for one document class."""

from contextlib import nullcontext
from typing import Any

from django.contrib import messages
from django.contrib.admin.utils import flatten
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import models
from django.forms import all_valid
from django.forms.utils import pretty_name
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from storage_backends import atomic
from storage_backends.contrib import editing
from storage_backends.contrib.fields import model_fields
from storage_backends.contrib.views import found_or_404
from tenants.events import announce
from tenants.models import Role
from tenants.people import current_membership
from tenants.web.downloads import serve_file
from tenants.web.permissions import requires
from tenants.workspaces.admin.lists import ListColumn, address_of, filter_of, identity_in
from tenants.workspaces.admin.options import ModelAdmin


class Pages:
    def __init__(self, admin: ModelAdmin, namespace: str) -> None:
        self.admin, self.meta, self.namespace = admin, admin.model._meta, namespace

    def urls(self) -> list[URLPattern]:
        routes: dict[str, tuple[str, Any]] = {
            "changelist": ("", self.changelist),
            "add": ("add/", self.edit),
            "change": ("<str:address>/change/", self.edit),
            "delete": ("<str:address>/delete/", self.delete),
            "file": ("<str:address>/file/<str:name>/", self.file),
        }
        start = f"{self.meta.app_label}/{self.meta.model_name}/"
        return [
            path(start + route, requires(Role.ADMIN)(view), name=self._name(page))
            for page, (route, view) in routes.items()
        ]

    def url(self, page: str = "changelist", *args: str) -> str:
        return reverse(f"{self.namespace}:{self._name(page)}", args=args)

    def changelist(self, request: HttpRequest) -> HttpResponseBase:
        admin = self.admin
        _allow(admin.has_view_permission(request))
        if request.method == "POST":
            return self._act(request)
        query, schema = admin.get_queryset(request), admin.model.__schema__
        filters = [filter_of(admin, request, each) for each in admin.list_filter]
        for each in filters:
            narrowed = each.apply(query)
            query = query if narrowed is None else narrowed
        can_search = bool(admin.search_fields) or hasattr(admin.model.Meta, "search")
        if can_search and (text := request.GET.get("q", "").strip()):
            query, _ = admin.get_search_results(request, query, text)
        columns = [ListColumn(admin, each) for each in admin.list_display]
        order = request.GET.get("o", "")
        for column in columns:
            if column.order and column.name == order.removeprefix("-"):
                query = query.order_by(column.order)
                query = query.reverse() if order[0] == "-" else query
        query = query.prefetch_related(*(c.name for c in columns if c.name in schema.references))
        query = query.with_details() if schema.detail_fields else query
        page = Paginator(query, admin.list_per_page).get_page(request.GET.get("p"))
        links = (
            ()
            if admin.list_display_links is None
            else admin.list_display_links or [columns[0].source]
        )
        rows = [
            {
                "address": (address := address_of(document)),
                "title": editing.title_of(document),
                "url": self.url("change", address),
                "cells": [(each.value(document), each.source in links) for each in columns],
            }
            for document in page
        ]
        return self._render(
            request,
            "list",
            page=page,
            rows=rows,
            columns=[(c, f"-{c.name}" if order == c.name else c.name) for c in columns],
            order=order,
            filters=[(each, request.GET.get(each.parameter, "")) for each in filters],
            can_search=can_search,
            actions=[(name, label) for name, (label, _) in self._actions(request).items()],
            add_url=admin.has_add_permission(request) and self.url("add"),
        )

    def edit(self, request: HttpRequest, address: str | None = None) -> HttpResponseBase:
        admin, is_post = self.admin, request.method == "POST"
        stored = self._get(request, address) if address else None
        can_save = (
            admin.has_change_permission(request, stored)
            if stored
            else admin.has_add_permission(request)
        )
        _allow(can_save or (bool(stored) and not is_post))
        sent = (request.POST, request.FILES) if is_post else ()
        title = editing.title_of(stored) if stored else f"Add {self.meta.verbose_name}"
        form = admin.get_form(request, stored)(*sent, instance=stored)
        inlines, names = [], []
        for inline in (cls() for cls in admin.inlines):
            formset = inline.formset_for(admin.model)
            # Django's prefixes: choice_set, then choice_set-2.
            names.append(name := formset.get_default_prefix())
            prefix = name if names.count(name) == 1 else f"{name}-{names.count(name)}"
            inlines.append((inline, formset(*sent, instance=form.instance, prefix=prefix)))
        formsets = [formset for _, formset in inlines]
        for name, field in form.fields.items():
            if address and isinstance(model_fields(admin.model).get(name), models.FileField):
                field.widget.url = self.url("file", address, name)
        if is_post and all_valid([form, *formsets]):
            with form.reporting():
                with atomic() if formsets else nullcontext():
                    admin.save_model(request, form.save(commit=False), form, bool(stored))
                    for formset in formsets:
                        formset.save()
                self._record("Changed" if stored else "Added")
                messages.success(request, f"Saved “{editing.title_of(form.instance)}”.")
                if "_continue" in request.POST:
                    return redirect(self.url("change", address_of(form.instance)))
                return redirect(self.url("add" if "_addanother" in request.POST else "changelist"))
        fieldsets = [
            {
                "name": name,
                "description": options.get("description"),
                "collapsed": "collapse" in options.get("classes", ()),
                "rows": [self._row(form, each, can_save) for each in flatten(options["fields"])],
            }
            for name, options in admin.get_fieldsets(request, stored)
        ]
        can_delete = address and admin.has_delete_permission(request, stored)
        return self._render(
            request,
            "form",
            title=title,
            form=form,
            has_errors=is_post,
            fieldsets=fieldsets,
            inlines=[(i.model._meta, i.is_tabular, formset) for i, formset in inlines],
            can_save=can_save,
            delete_url=can_delete and self.url("delete", str(address)),
        )

    def delete(self, request: HttpRequest, address: str) -> HttpResponseBase:
        return self._delete(request, [self._get(request, address)])

    def file(self, request: HttpRequest, address: str, name: str) -> HttpResponseBase:
        document = self._get(request, address)
        is_file = isinstance(model_fields(self.admin.model).get(name), models.FileField)
        shown = (flatten(each["fields"]) for _, each in self.admin.get_fieldsets(request, document))
        if not (is_file and any(name in each for each in shown) and vars(document)[name]):
            raise Http404
        return serve_file(vars(document)[name], filename=name)

    def _act(self, request: HttpRequest) -> HttpResponseBase:
        label, action = self._actions(request).get(request.POST.get("action", ""), ("", None))
        chosen = [self._get(request, each) for each in request.POST.getlist("_selected_action")]
        if not (label and chosen):
            messages.warning(
                request, f"Choose an action, and some {self.meta.verbose_name_plural}."
            )
            return redirect(request.get_full_path())
        if action is None:
            return self._delete(request, chosen)
        query = self.admin.get_queryset(request).filter(pk__in=[each.pk for each in chosen])
        response = action(self.admin, request, query)
        self._record(f"Ran “{label}” on", len(chosen))
        return response or redirect(request.get_full_path())

    def _actions(self, request: HttpRequest) -> dict[str, tuple[str, Any]]:
        admin, found = self.admin, {}
        if admin.actions is not None and admin.has_delete_permission(request):
            found["delete_selected"] = f"Delete selected {self.meta.verbose_name_plural}", None
        for each in admin.actions or ():
            action: Any = each if callable(each) else getattr(type(admin), each)
            needs = getattr(action, "allowed_permissions", ["view"])
            if any(getattr(admin, f"has_{name}_permission")(request) for name in needs):
                label = getattr(action, "short_description", pretty_name(action.__name__))
                found[action.__name__] = label % vars(self.meta), action
        return found

    def _delete(self, request: HttpRequest, documents: list[Any]) -> HttpResponseBase:
        _allow(all(self.admin.has_delete_permission(request, each) for each in documents))
        if "post" not in request.POST:
            referrers = self.admin.model.__schema__.referrers
            return self._render(
                request,
                "delete",
                documents=[(address_of(each), editing.title_of(each)) for each in documents],
                cascades=[r.source._meta for r in referrers if r.on_delete is models.CASCADE],
            )
        deleted = 0
        for document in documents:
            try:
                self.admin.delete_model(request, document)
                deleted += 1
            except editing.REFUSALS as error:
                why = editing.explain(document, error).messages[0]
                messages.warning(request, f"“{editing.title_of(document)}” was kept. {why}")
        if deleted:
            messages.success(request, f"{self._record('Deleted', deleted)}.")
        return redirect(self.url())

    def _get(self, request: HttpRequest, address: str) -> Any:
        identity, query = identity_in(self.admin.model, address), self.admin.get_queryset(request)
        if identity is None or not (document := found_or_404(lambda: query.find(**identity))):
            raise Http404
        _allow(self.admin.has_view_permission(request, document))
        return document

    def _row(self, form: Any, source: Any, can_save: bool) -> dict[str, Any]:
        if can_save and source in form.fields:
            return {"field": form[source]}
        column = ListColumn(self.admin, source)
        is_known = form.instance.revision and (column.field or source not in form.fields)
        return {"label": column.label, "value": column.value(form.instance) if is_known else "–"}

    def _record(self, verb: str, count: int = 1) -> str:
        """Add to the audit log, naming no document, since the catalog holds no content."""
        name = self.meta.verbose_name if count == 1 else self.meta.verbose_name_plural
        summary, member = f"{verb} {count} {name}", current_membership()
        announce(member.tenant, "workspace.edited", f"{summary} in the admin", by=member.user)
        return summary

    def _name(self, page: str) -> str:
        return f"{self.meta.app_label}_{self.meta.model_name}_{page}"

    def _render(self, request: HttpRequest, name: str, **context: Any) -> HttpResponseBase:
        index = reverse(f"{self.namespace}:index")
        context |= {"meta": self.meta, "index_url": index, "list_url": self.url()}
        return TemplateResponse(request, f"tenants/admin/{name}.html", context)


def _allow(allowed: bool) -> None:
    if not allowed:
        raise PermissionDenied
