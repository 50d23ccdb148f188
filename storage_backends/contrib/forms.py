"""DocumentForm, which is to a document what ModelForm is to a model, and its inline formsets."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, cast

import pydantic
from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, FieldError, ImproperlyConfigured
from django.db import models
from django.db.models.utils import AltersData
from django.forms.forms import DeclarativeFieldsMetaclass

from storage_backends.contrib import editing
from storage_backends.contrib.fields import ReferenceField, model_fields, plain
from storage_backends.contrib.formfields import (
    DocumentChoiceField,
    DocumentMultipleChoiceField,
    formfield,
)
from storage_backends.documents.document import Document

__all__ = [
    "BaseInlineFormSet",
    "DocumentChoiceField",
    "DocumentForm",
    "DocumentMultipleChoiceField",
    "documentform_factory",
    "inlineformset_factory",
]

D = TypeVar("D", bound=Document)

# Each of these options of Meta gives one argument of the form fields that it names.
_OVERRIDES = {
    "widgets": "widget",
    "labels": "label",
    "help_texts": "help_text",
    "error_messages": "error_messages",
    "field_classes": "form_class",
}


class CarriedField(forms.CharField):
    """A hidden value that a form brings back, and that is no change by the user."""

    widget = forms.HiddenInput

    def has_changed(self, initial: Any, data: Any) -> bool:
        return False


class DocumentFormMetaclass(DeclarativeFieldsMetaclass):
    def __new__(cls, name: str, bases: tuple[type, ...], attrs: dict[str, Any]) -> Any:
        form: Any = super().__new__(cls, name, bases, attrs)
        meta = getattr(form, "Meta", None)
        if (model := getattr(meta, "model", None)) is None:
            return form
        fields, exclude = getattr(meta, "fields", None), getattr(meta, "exclude", None)
        if fields is None and exclude is None:
            raise ImproperlyConfigured(f"{name}.Meta needs `fields` or `exclude`.")
        localized = getattr(meta, "localized_fields", None) or ()
        made = {}
        for each in editing.chosen_fields(name, model, fields, exclude):
            field = model_fields(model).get(each)
            if each in form.declared_fields:
                made[each] = form.declared_fields[each]
            elif field and field.editable:
                given = {to: getattr(meta, option, None) or {} for option, to in _OVERRIDES.items()}
                options = {to: by_name[each] for to, by_name in given.items() if each in by_name}
                localize = localized == "__all__" or each in localized
                made[each] = formfield(field, localize=localize, **options)
            elif fields not in (None, "__all__"):
                why = "needs a form field of your own" if field else "is not a field"
                raise FieldError(f"{name}: {model.__name__}.{each} {why}.")
        form.model, form.document_fields = model, [n for n in made if n in model_fields(model)]
        form.base_fields = made | form.declared_fields
        return form


class DocumentForm(AltersData, forms.BaseForm, Generic[D], metaclass=DocumentFormMetaclass):
    """A form made from the document class in `Meta.model`. Its options are ModelForm's."""

    model: ClassVar[Any]
    base_fields: ClassVar[dict[str, forms.Field]]
    # The form's fields that are saved in the document.
    document_fields: ClassVar[list[str]]

    def __init__(
        self, data: Any = None, files: Any = None, *args: Any, instance: D | None = None, **kw: Any
    ) -> None:
        if not hasattr(self, "model"):
            raise ImproperlyConfigured(f"{type(self).__name__}.Meta needs a `model`.")
        super().__init__(data, files, *args, **kw)
        self.instance: D = self.model.model_construct() if instance is None else instance
        schema, values = self.model.__schema__, vars(self.instance)
        if set(schema.detail_fields) & set(self.document_fields):
            editing.load_details(self.instance)
        initial = {}
        for name in self.document_fields:
            described, field = model_fields(self.model)[name], self.fields[name]
            if name in values and described.editable:
                initial[name] = plain(described, values[name])
            if isinstance(described, ReferenceField) and getattr(field, "queryset", 0) is None:
                cast(Any, field).queryset = editing.candidates(described.reference, values)
            if self.instance.revision and name in schema.identity:
                field.disabled = True
            # Each showing of the form makes another default, so the form has to bring it back.
            is_made = self.model.model_fields[name].default_factory and not described.blank
            field.show_hidden_initial |= bool(is_made and not self.instance.revision)
        if instance is None:
            initial = {n: v for n, v in initial.items() if self.fields[n].initial is None}
        if self.instance.revision:
            self.fields["revision"] = CarriedField(required=False)
            initial["revision"] = self.instance.revision
        self.initial = initial | dict(self.initial)

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound or (self.empty_permitted and not self.has_changed()):
            return
        if (self.cleaned_data.get("revision") or self.instance.revision) != self.instance.revision:
            self._report_conflict()
        values, is_sound = dict(self._values()), not self.errors
        try:
            if is_sound:
                editing.assign(self.instance, values)
                editing.check_unique(self.instance)
            else:
                editing.rehearse(self.instance, values)
        except forms.ValidationError as error:
            # Where a value is missing, what is said of the whole document may be wrong.
            found = error.update_error_dict({})
            kept = {name: found[name] for name in found if is_sound or name in values}
            self._add(forms.ValidationError(kept))

    def save(self, commit: bool = True) -> D:
        """Save and return the document. With `commit=False`, the caller completes and saves it."""
        if self.errors or not self.is_bound:
            raise ValueError(f"The {self.model.__name__} was not saved, as its form is not valid.")
        if commit:
            # The caller may have set what the validators of the whole document were waiting for.
            editing.assign(self.instance, {})
            self.instance.save()
        return self.instance

    save.alters_data = True  # type: ignore[attr-defined]

    def save_m2m(self) -> None:
        """Do nothing: a list of references is saved with its document."""

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """End the block with an error on this form if the document or the store refuses a save."""
        try:
            yield
        except editing.REFUSALS as error:
            self._add(editing.explain(self.instance, error))
        except forms.ValidationError as error:
            self._add(error)
        except pydantic.ValidationError as error:
            if (translated := editing.translate(error)) is None:
                raise
            self._add(translated)

    def _values(self) -> Iterator[tuple[str, Any]]:
        for name in self.document_fields:
            if name not in self.cleaned_data or name not in self.fields:
                continue
            field, value = self.fields[name], self.cleaned_data[name]
            described, info = model_fields(self.model)[name], self.model.model_fields[name]
            is_empty = value in field.empty_values
            is_omitted = field.widget.value_omitted_from_data(
                self.data, self.files, self.add_prefix(name)
            )
            is_fixed = field.disabled and self.instance.revision
            if name in vars(self.instance) and (is_fixed or (is_empty and is_omitted)):
                continue
            if isinstance(described, models.FileField):
                # No upload keeps the file that there is. False clears it.
                if value is False or not is_empty or name not in vars(self.instance):
                    yield name, value or None
            elif value is None and not described.null and not info.is_required():
                yield name, info.get_default(call_default_factory=True, validated_data={})
            else:
                yield name, None if is_empty and described.null else value

    def _report_conflict(self) -> None:
        labels = ", ".join(str(self[name].label) for name in self.changed_data)
        differing = f" What is stored differs from this form in: {labels}." if labels else ""
        message = f"{editing.CHANGED}{differing} Send the form again to overwrite it."
        self.add_error(None, forms.ValidationError(message, "conflict"))
        self.data = cast(Any, self.data).copy()
        cast(Any, self.data)[self.add_prefix("revision")] = self.instance.revision

    def _add(self, error: forms.ValidationError) -> None:
        """Add a document's errors. Those of a field that the form lacks go on the whole form."""
        for name, errors in error.update_error_dict({}).items():
            field = self.fields.get(name)
            for each in errors:
                if field and each.code == "unique":
                    each.message = field.error_messages.get("unique", each.message)
                elif not field and name != NON_FIELD_ERRORS and each.code != "unique":
                    each.message = f"{name}: {each.message}"
                self.add_error(name if field else None, each)


def documentform_factory(
    model: type[D], form: type[DocumentForm[Any]] = DocumentForm, **options: Any
) -> type[DocumentForm[D]]:
    """Return a form class for a document class. `options` are those of Meta."""
    given = {name: value for name, value in options.items() if value is not None}
    meta = type("Meta", (getattr(form, "Meta", object),), {"model": model, **given})
    return cast(Any, type(form))(f"{model.__name__}Form", (form,), {"Meta": meta})  # type: ignore[no-any-return]


class BaseInlineFormSet(forms.BaseFormSet):  # type: ignore[type-arg]
    """A form for each document that refers to `instance`, and some to add more."""

    reference: ClassVar[Any]

    def __init__(
        self, data: Any = None, files: Any = None, *, instance: Any = None, **options: Any
    ) -> None:
        self.instance = self.reference.target.model_construct() if instance is None else instance
        super().__init__(data, files, **options)

    @classmethod
    def get_default_prefix(cls) -> str:
        return str(cls.reference.related_name)

    @cached_property
    def documents(self) -> dict[str, Any]:
        """The stored children, by a key that their forms carry."""
        if not self.instance.revision:
            return {}
        children = getattr(self.instance, self.reference.related_name).scan().with_details()
        return {str(each.pk): each for each in children}

    def initial_form_count(self) -> int:
        return super().initial_form_count() if self.is_bound else len(self.documents)

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        child = self.documents.get(self._key(index))
        if child is None:
            child = self.reference.source.model_construct()
            if self.instance.revision:
                vars(child).update(self.reference.children(self.instance))
        return {**super().get_form_kwargs(index), "instance": child}

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        form.fields["document_key"] = CarriedField(required=False, initial=self._key(index))

    def clean(self) -> None:
        for form in self.initial_forms:
            if not (form.instance.revision or form.cleaned_data.get("DELETE")):
                message = "Someone else deleted one of these. Mark it for deletion to go on."
                raise forms.ValidationError(message, "conflict")

    def save(self) -> list[Any]:
        """Save the changed children and delete the marked ones, once their parent is saved."""
        if not self.is_valid():
            raise ValueError("Nothing was saved, as the formset is not valid.")
        saved = []
        for form in self.forms:
            if form in self.deleted_forms:
                if form.instance.revision:
                    form.instance.delete()
            elif form.has_changed():
                vars(form.instance).update(self.reference.children(self.instance))
                saved.append(form.save())
        return saved

    def _key(self, index: int | None) -> str:
        if index is None or index >= self.initial_form_count():
            return ""
        if self.is_bound:
            return str(self.data.get(f"{self.add_prefix(str(index))}-document_key", ""))
        return list(self.documents)[index]


def inlineformset_factory(
    parent: type[Document],
    model: type[Document],
    form: type[DocumentForm[Any]] = DocumentForm,
    formset: type[BaseInlineFormSet] = BaseInlineFormSet,
    *,
    fk_name: str | None = None,
    **options: Any,
) -> type[BaseInlineFormSet]:
    """Return a formset class. `options` are those of a form's Meta, and of formset_factory()."""
    references = [
        each
        for each in model.__schema__.references.values()
        if each.points_at(parent) and not each.many and fk_name in (None, each.field)
    ]
    if len(references) != 1:
        raise ImproperlyConfigured(
            f"{model.__name__} has {len(references)} references to one {parent.__name__}. "
            "An inline needs exactly one, or an `fk_name` that chooses."
        )
    meta = {n: options.pop(n) for n in ("fields", "exclude", *_OVERRIDES) if n in options}
    form = documentform_factory(model, form, **meta)
    for name in (references[0].field, references[0].group_field):
        form.base_fields.pop(name or "", None)
    form.document_fields = [name for name in form.document_fields if name in form.base_fields]
    options = {"extra": 3, "can_delete": True} | options
    made: Any = forms.formset_factory(form, formset, **options)
    # A reference is a descriptor, which the class would otherwise call.
    made.reference = staticmethod(cast(Any, references[0]))
    return cast("type[BaseInlineFormSet]", made)
