"""The columns and filters of a list, and the text that names a document in a URL."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.contrib.admin.utils import quote, unquote
from django.db import models
from django.db.models import Q
from django.forms.utils import pretty_name
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import capfirst
from pydantic_core import to_jsonable_python

from storage_backends.contrib.editing import candidates, key_of, title_of
from storage_backends.contrib.fields import ListField, ReferenceField, model_fields, plain
from tenants.workspaces.admin.options import ModelAdmin

MOST_CHOICES = 200
# Values that a path cannot hold. quote() escapes "_", so no other value is spelt like these.
_SPELT = {None: "_n", "": "_e", ".": "_d", "..": "_p"}
_UNSPELT = {text: value for value, text in _SPELT.items()}


def address_of(document: Any) -> str:
    values = (to_jsonable_python(vars(document)[name]) for name in document.__schema__.identity)
    return ",".join(_SPELT.get(each) or quote(str(each)) for each in values) or "_"


def identity_in(model: Any, address: str) -> dict[str, Any] | None:
    names = model.__schema__.identity
    values = [_UNSPELT.get(part, unquote(part)) for part in address.split(",") if part != "_"]
    return dict(zip(names, values, strict=True)) if len(names) == len(values) else None


class ListColumn:
    """A field, a method or property of the document or of its admin, or a function."""

    def __init__(self, admin: ModelAdmin, source: Any) -> None:
        self.source, self.name = source, getattr(source, "__name__", source)
        self.field = model_fields(admin.model).get(source)
        is_own = not self.field and source != "__str__"
        self.function = source if callable(source) else is_own and getattr(admin, source, None)
        marked = self.function or getattr(admin.model, self.name, None)
        marked = getattr(marked, "fget", marked)
        self.order = getattr(marked, "admin_order_field", None)
        self.label = getattr(marked, "short_description", pretty_name(self.name))
        if source == "__str__":
            self.label = admin.model._meta.verbose_name
        elif self.field:
            self.label = self.field.verbose_name
            is_whole = isinstance(self.field, ListField | models.JSONField | models.FileField)
            self.order = (
                None if is_whole or source in admin.model.__schema__.detail_fields else source
            )

    def value(self, document: Any) -> Any:
        if self.name == "__str__":
            return title_of(document)
        if self.field and self.name not in vars(document):
            return "–"
        value = self.function(document) if self.function else getattr(document, self.name)
        return _shown(self.field, value() if callable(value) else value)


def _shown(field: Any, value: Any) -> Any:
    if value is None or value == "":
        return "–"
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list | tuple | set | frozenset) and not isinstance(
        field, models.JSONField
    ):
        return ", ".join(str(_shown(getattr(field, "element", field), v)) for v in value) or "–"
    if isinstance(field, ReferenceField):
        return title_of(value)
    if isinstance(field, models.FileField):
        return "Uploaded"
    return dict(field.choices).get(plain(field, value), value) if field and field.choices else value


class ListFilter(NamedTuple):
    title: str
    parameter: str
    # Each value of the parameter, with its label.
    choices: list[tuple[str, Any]]
    apply: Callable[[Any], Any]


def filter_of(admin: ModelAdmin, request: HttpRequest, source: Any) -> ListFilter:
    """Return one of `list_filter`: a field's name, or a subclass of Django's SimpleListFilter."""
    if isinstance(source, type):
        given = {name: values for name, values in request.GET.lists() if values[-1]}
        own = source(request, given, admin.model, admin)
        choices = [(str(value), label) for value, label in own.lookup_choices]
        return ListFilter(own.title, own.parameter_name, choices, partial(own.queryset, request))
    admin.model.__schema__.check_field(source)
    found = _choices(admin, request, source)
    chosen = request.GET.get(parameter := f"{source}__is", "")

    def apply(query: Any) -> Any:
        if chosen in found:
            return query.filter(found[chosen][1])
        return query.none() if chosen else query

    labels = [(value, label) for value, (label, _) in found.items()]
    return ListFilter(capfirst(ListColumn(admin, source).label), parameter, labels, apply)


def _choices(admin: ModelAdmin, request: HttpRequest, name: str) -> dict[str, tuple[Any, Q]]:
    field = model_fields(admin.model).get(name)
    is_list = isinstance(field, ListField) or getattr(getattr(field, "reference", 0), "many", False)
    lookup = f"{name}__contains" if is_list else name
    pairs: Any = getattr(getattr(field, "element", field), "choices", None)
    if isinstance(field, ReferenceField):
        parents = candidates(field.reference, {})[:MOST_CHOICES]
        pairs = [(key_of(each), title_of(each)) for each in parents]
    elif isinstance(field, models.BooleanField):
        pairs = [(True, "Yes"), (False, "No")]
    elif not (pairs or isinstance(field, models.DateField)):
        values = admin.get_queryset(request).order_by().values_list(name, flat=True).distinct()
        held = {v for each in values[:MOST_CHOICES] for v in ((each or ()) if is_list else [each])}
        pairs = [(each, _shown(None, each)) for each in sorted(held - {None, ""})]
    found = {str(value): (label, Q((lookup, value))) for value, label in pairs or ()}
    if isinstance(field, models.DateField):
        found = _periods(f"{name}__date" if isinstance(field, models.DateTimeField) else name)
    return found | ({"_n": ("None", Q((name, None)))} if field and field.null else {})


def _periods(name: str) -> dict[str, tuple[Any, Q]]:
    today = timezone.localdate()
    next_month = (today.replace(day=28) + timedelta(4)).replace(day=1)
    spans = {
        "today": ("Today", today, today),
        "week": ("Past 7 days", today - timedelta(7), today),
        "month": ("This month", today.replace(day=1), next_month - timedelta(1)),
        "year": ("This year", date(today.year, 1, 1), date(today.year, 12, 31)),
    }
    return {key: (label, Q((f"{name}__range", span))) for key, (label, *span) in spans.items()}
