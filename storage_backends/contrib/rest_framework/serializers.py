"""DocumentSerializer, which is to a document what ModelSerializer is to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from django.core import exceptions
from django.db import models
from django.utils.text import capfirst
from rest_framework import serializers
from rest_framework.exceptions import APIException
from rest_framework.settings import api_settings
from rest_framework.utils.field_mapping import ClassLookupDict

from storage_backends.contrib import editing
from storage_backends.contrib.fields import ListField, ReferenceField, model_fields, plain
from storage_backends.documents.document import Document
from storage_backends.errors import AlreadyExists, ConstraintError

_CLASSES: Any = ClassLookupDict(serializers.ModelSerializer.serializer_field_mapping)


class ConflictResponse(APIException):
    status_code = 409
    default_detail = editing.CHANGED
    default_code = "conflict"


class DocumentRelatedField(serializers.PrimaryKeyRelatedField):  # type: ignore[type-arg]
    """A reference, as its parent's key. Showing one reads nothing."""

    def use_pk_only_optimization(self) -> bool:
        return False

    def get_attribute(self, instance: Any) -> Any:
        if isinstance(instance, Document) and self.source in instance.__schema__.references:
            return vars(instance)[self.source]
        return super().get_attribute(instance)

    def to_representation(self, value: Any) -> Any:
        return editing.key_of(value)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, bool | list | dict):
            self.fail("incorrect_type", data_type=type(data).__name__)
        query: Any = self.get_queryset()
        return editing.find_parent(query, data) or self.fail("does_not_exist", pk_value=data)


class StoredFileField(serializers.FileField):
    """Takes an upload, and shows the stored name."""

    def to_representation(self, value: Any) -> Any:
        return value


class DocumentSerializer(serializers.Serializer):  # type: ignore[type-arg]
    """A serializer made from the class in `Meta.model`. Its options are ModelSerializer's."""

    Meta: Any

    def get_fields(self) -> dict[str, Any]:
        meta, declared, owner = self.Meta, super().get_fields(), type(self).__name__
        fields, exclude = getattr(meta, "fields", None), getattr(meta, "exclude", None)
        if (fields is None) == (exclude is None) or vars(meta).get("depth"):
            raise exceptions.ImproperlyConfigured(
                f"{owner}.Meta needs `fields` or `exclude`. For `depth`, declare a serializer."
            )
        described = model_fields(meta.model)
        names = editing.chosen_fields(owner, meta.model, fields, exclude)
        if fields in (None, "__all__"):
            # Secrets, bytes and hidden fields are shown only by name.
            automatic = {each.field for each in meta.model.__schema__.counters}
            shown = [name for name in names if described[name].editable or name in automatic]
            names = [*shown, *{"revision"} - set(exclude or ()), *declared]
        extra = deepcopy(getattr(meta, "extra_kwargs", {}))
        for name in getattr(meta, "read_only_fields", ()):
            extra.setdefault(name, {})["read_only"] = True
        return {
            name: declared[name] if name in declared else self._build(name, extra.get(name, {}))
            for name in names
        }

    def to_representation(self, instance: Any) -> Any:
        if isinstance(instance, Document) and self.shows_details():
            editing.load_details(instance)
        return super().to_representation(instance)

    def shows_details(self) -> bool:
        sources = {each.source for each in self.fields.values() if not each.write_only}
        return not sources.isdisjoint(self.Meta.model.__schema__.detail_fields)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        """Also run the document's own validators and constraints, on a copy."""
        values = super().run_validation(data)
        if values is not None and not isinstance(self.parent, serializers.Serializer):
            stored = self.instance if isinstance(self.instance, Document) else None
            document = stored or self.Meta.model.model_construct()
            with self._reporting(document):
                editing.rehearse(document, values)
        return values

    def create(self, validated_data: Any) -> Any:
        return self.update(self.Meta.model.model_construct(), {**validated_data, "revision": ""})

    def update(self, instance: Any, validated_data: Any) -> Any:
        values = dict(validated_data)
        if (values.pop("revision", "") or instance.revision) != instance.revision:
            raise ConflictResponse
        references = instance.__schema__.references.values()
        names = {each.attname: each.field for each in references}
        values = {names.get(name, name): value for name, value in values.items()}
        if unknown := values.keys() - type(instance).model_fields.keys():
            raise TypeError(f"{type(instance).__name__} has no field {unknown.pop()!r} to save.")
        with self._reporting(instance):
            editing.assign(instance, values)
            instance.save()
        return instance

    @contextmanager
    def _reporting(self, document: Document) -> Iterator[None]:
        try:
            try:
                yield
            except (AlreadyExists, ConstraintError) as error:
                raise editing.explain(document, error) from error
        except exceptions.ValidationError as error:
            detail = serializers.as_serializer_error(error)
            if exceptions.NON_FIELD_ERRORS in detail:
                detail[api_settings.NON_FIELD_ERRORS_KEY] = detail.pop(exceptions.NON_FIELD_ERRORS)
            raise serializers.ValidationError(detail) from error

    def _build(self, name: str, extra: dict[str, Any]) -> Any:
        model = self.Meta.model
        source = extra.get("source", name)
        if name == "revision":
            return serializers.CharField(required=False, allow_blank=True, **extra)
        if (field := model_fields(model).get(source)) is None:
            if not (source == "pk" or hasattr(model, source)):
                raise exceptions.ImproperlyConfigured(f"{model.__name__} has no field {source!r}.")
            return serializers.ReadOnlyField(**extra)
        options = {"label": capfirst(field.verbose_name), "help_text": field.help_text or None}
        options["allow_null"] = field.null
        if extra.get("read_only", not field.editable):
            options["read_only"] = True
        elif "default" not in extra:
            options["required"] = model.model_fields[source].is_required()
        if not isinstance(field, ReferenceField):
            made = _serializer_field(field, options | extra)
            show = made.to_representation
            made.to_representation = lambda value: show(plain(field, value))
            return made
        held = vars(self.instance) if isinstance(self.instance, Document) else {}
        parents = {"queryset": extra.pop("queryset", editing.candidates(field.reference, held))}
        if field.reference.many:
            return _Keys(child=DocumentRelatedField(**parents), **options | extra)
        return DocumentRelatedField(**options | extra, **{} if "read_only" in options else parents)


class _Keys(serializers.ListField):
    def get_attribute(self, instance: Any) -> Any:
        return getattr(instance, f"{self.source}_ids")


def _serializer_field(field: Any, options: dict[str, Any]) -> Any:
    if isinstance(field, ListField):
        return serializers.ListField(child=_serializer_field(field.element, {}), **options)
    if isinstance(field, models.FileField):
        return StoredFileField(**options)
    own: dict[str, Any] = {}
    if field.choices:
        return serializers.ChoiceField(field.choices, **options)
    if isinstance(field, models.CharField | models.TextField):
        own = {"max_length": field.max_length, "allow_blank": field.blank}
    elif isinstance(field, models.DecimalField):
        own = {"max_digits": field.max_digits, "decimal_places": field.decimal_places}
    return _CLASSES[field](**own | options)
