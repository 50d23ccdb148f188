"""The form field for each kind of document field."""

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.db import models
from django.utils.choices import CallableChoiceIterator
from django.utils.html import format_html

from storage_backends.contrib.editing import find_parent, key_of, title_of
from storage_backends.contrib.fields import ListField, ReferenceField
from storage_backends.documents.query import Query

_WIDGETS: dict[type, tuple[Any, str, str]] = {
    models.DateTimeField: (forms.DateTimeInput, "datetime-local", "%Y-%m-%dT%H:%M:%S"),
    models.DateField: (forms.DateInput, "date", "%Y-%m-%d"),
}


def formfield(field: Any, **options: Any) -> forms.Field:
    """Return the form field for one of model_fields(). `options` are as for Django's own."""
    own: dict[str, Any] = {}
    if isinstance(field, ReferenceField):
        many = field.reference.many
        own = {"form_class": DocumentMultipleChoiceField if many else DocumentChoiceField}
        own["queryset"] = None
    elif isinstance(field, ListField) and field.element.choices:
        own = {"form_class": forms.TypedMultipleChoiceField, "coerce": field.element.to_python}
        own["choices"] = field.element.choices
    elif isinstance(field, ListField):
        own = {"form_class": LinesField}
    elif isinstance(field, models.FileField):
        own = {"widget": StoredFileInput}
    elif isinstance(field, models.IntegerField | models.FloatField | models.DecimalField):
        own = {each.code: each.limit_value for each in cast(Any, field.validators)}
    elif isinstance(field, models.URLField):
        own = {"assume_scheme": "https"}
    elif picker := _WIDGETS.get(type(field)):
        widget, kind, pattern = picker
        own = {"widget": widget({"type": kind, "step": 1}, pattern)}
    made: forms.Field = field.formfield(**own | options)
    return made


class DocumentChoiceField(forms.ChoiceField):
    """A choice among the documents of a query, as ModelChoiceField is among rows."""

    def __init__(
        self,
        queryset: Query[Any] | None,
        *,
        empty_label: str | None = "---------",
        to_field_name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.queryset: Any = queryset
        is_list = isinstance(self.widget, forms.SelectMultiple | forms.RadioSelect)
        self.empty_label = None if is_list else empty_label
        self.to_field_name = to_field_name
        self.choices = self._options

    def __deepcopy__(self, memo: Any) -> Any:
        copied: Any = forms.Field.__deepcopy__(self, memo)
        copied.choices = CallableChoiceIterator(copied._options)
        return copied

    def label_from_instance(self, document: Any) -> str:
        return title_of(document)

    def prepare_value(self, value: Any) -> Any:
        if self.to_field_name and isinstance(value, self.queryset.model):
            value = getattr(value, self.to_field_name)
        return getattr(key := key_of(value), "value", key)

    def to_python(self, value: Any) -> Any:
        if value in self.empty_values:
            return None
        found = find_parent(self.queryset, self.prepare_value(value), self.to_field_name)
        if found is None:
            message = self.error_messages["invalid_choice"]
            raise forms.ValidationError(message, "invalid_choice", {"value": value})
        return found

    def validate(self, value: Any) -> None:
        forms.Field.validate(self, value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return not self.disabled and self._texts(initial) != self._texts(data)

    def _texts(self, value: Any) -> set[str]:
        value = self.prepare_value(value)
        values = value if isinstance(value, list) else [value]
        return {str(each) for each in values if each not in self.empty_values}

    def _options(self) -> Iterator[tuple[Any, str]]:
        if self.empty_label is not None:
            yield "", self.empty_label
        for document in self.queryset:
            yield self.prepare_value(document), self.label_from_instance(document)


class DocumentMultipleChoiceField(DocumentChoiceField):
    widget = forms.SelectMultiple
    hidden_widget = forms.MultipleHiddenInput

    def prepare_value(self, value: Any) -> Any:
        one = super().prepare_value
        return [one(each) for each in value] if isinstance(value, list | tuple) else one(value)

    def to_python(self, value: Any) -> Any:
        one = super().to_python
        keys = dict.fromkeys(self.prepare_value(list(value or ())))
        return [one(key) for key in keys if key not in self.empty_values]


class LinesField(forms.Field):
    """A list of text, one element a line."""

    widget = forms.Textarea({"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        lines = (self.prepare_value(value) or "").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.to_python(initial), data)


class StoredFileInput(forms.ClearableFileInput):
    """A file input that says whether there is a file already, and links to it if given a `url`."""

    url = ""

    def is_initial(self, value: Any) -> bool:
        return isinstance(value, str) and bool(value)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        chooser = super().render(name, None, attrs, renderer)
        if not self.is_initial(value):
            return chooser
        current = format_html('<a href="{}">Current file</a>', self.url) if self.url else "Uploaded"
        box = format_html(
            ' <label><input type="checkbox" name="{}"> {}</label>',
            self.clear_checkbox_name(name),
            self.clear_checkbox_label,
        )
        return format_html("<div>{}{}</div>{}", current, "" if self.is_required else box, chooser)
