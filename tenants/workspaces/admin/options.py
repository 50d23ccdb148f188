"""What an app says about each document class in the admin."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import flatten_fieldsets
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Q
from django.http import HttpRequest
from django.utils.text import smart_split, unescape_string_literal

from storage_backends.contrib.fields import model_fields
from storage_backends.contrib.forms import (
    DocumentForm,
    documentform_factory,
    inlineformset_factory,
)

_SEARCHES = {"^": "istartswith", "=": "iexact"}


class BaseAdmin:
    model: Any
    form: Any = DocumentForm
    fields: Sequence[Any] | None = None
    exclude: Sequence[str] | None = None

    def __init_subclass__(cls) -> None:
        """Refuse what only Django's admin has: a permission hook must not be silently ignored."""
        own = next((each for each in cls.__mro__[1:] if each.__module__ == __name__), BaseAdmin)
        for name in dir(cls) if cls.__module__ != __name__ else ():
            is_djangos = hasattr(admin.ModelAdmin, name) or hasattr(admin.TabularInline, name)
            if is_djangos and not (hasattr(own, name) or name == "model" or name[0] == "_"):
                raise ImproperlyConfigured(
                    f"{cls.__name__}: the workspace admin has no {name}. Remove it."
                )

    def _editable(self) -> list[str]:
        exclude = self.exclude or getattr(getattr(self.form, "Meta", None), "exclude", None) or ()
        return [n for n, f in model_fields(self.model).items() if f.editable and n not in exclude]


class StackedInline(BaseAdmin):
    """The children of a document, edited on its page and saved in the same commit."""

    fk_name: str | None = None
    extra = 3
    min_num: int | None = None
    max_num: int | None = None
    can_delete = True
    is_tabular = False

    def formset_for(self, parent: Any) -> Any:
        formset = inlineformset_factory(
            parent,
            self.model,
            self.form,
            fk_name=self.fk_name,
            fields=self.fields or self._editable(),
            extra=self.extra,
            min_num=self.min_num,
            max_num=self.max_num,
            validate_min=True,
            validate_max=True,
            can_delete=self.can_delete,
            can_delete_extra=False,
        )
        if formset.reference.may_dangle:
            raise ImproperlyConfigured(
                f"{type(self).__name__}: an inline is saved with its parent, so its reference "
                "needs CASCADE, PROTECT or SET_NULL."
            )
        return formset


class TabularInline(StackedInline):
    is_tabular = True


class ModelAdmin(BaseAdmin):
    list_display: Sequence[Any] = ("__str__",)
    list_display_links: Sequence[Any] | None = ()
    list_filter: Sequence[Any] = ()
    list_per_page = 100
    search_fields: Sequence[str] = ()
    ordering: Sequence[str] | None = None
    fieldsets: Any = None
    readonly_fields: Sequence[Any] = ()
    inlines: Sequence[type[StackedInline]] = ()
    actions: Sequence[Any] | None = ()

    def __init__(self, model: Any) -> None:
        self.model = model

    def get_queryset(self, request: HttpRequest) -> Any:
        """Return the documents that the admin shows. It may filter and sort by any field."""
        query = self.model._default_manager.scan()
        return query.order_by(*self.ordering) if self.ordering else query

    def get_search_results(self, request: HttpRequest, query: Any, text: str) -> tuple[Any, bool]:
        if not self.search_fields:
            return query.search(text), False
        lookups = [
            f"{name.lstrip('^=')}__{_SEARCHES.get(name[0], 'icontains')}"
            for name in self.search_fields
        ]
        for word in smart_split(text):
            if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
                word = unescape_string_literal(word)
            query = query.filter(reduce(or_, (Q((lookup, word)) for lookup in lookups)))
        return query, False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Sequence[Any]:
        return self.readonly_fields

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        every = [*self._editable(), *self.form.declared_fields]
        every += self.get_readonly_fields(request, obj)
        listed = getattr(getattr(self.form, "Meta", None), "fields", None)
        if listed not in (None, "__all__"):
            every = [*(listed or ()), *self.get_readonly_fields(request, obj)]
        return self.fieldsets or [(None, {"fields": self.fields or list(dict.fromkeys(every))})]

    def get_form(self, request: HttpRequest, obj: Any = None) -> Any:
        allowed = {*self._editable(), *self.form.declared_fields}
        allowed -= set(self.get_readonly_fields(request, obj))
        names = [n for n in flatten_fieldsets(self.get_fieldsets(request, obj)) if n in allowed]
        form = documentform_factory(self.model, self.form, fields=names)
        form.base_fields = {
            name: form.base_fields[name] for name in form.base_fields if name in names
        }
        return form

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.save()

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        obj.delete()

    def message_user(self, request: HttpRequest, message: str, level: int = messages.INFO) -> None:
        messages.add_message(request, level, message)
