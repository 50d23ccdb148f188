"""What forms and serializers share: put input into a document, and word what storage refuses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pydantic
from django.core.exceptions import NON_FIELD_ERRORS, FieldError, ValidationError
from django.core.files import File
from django.utils.text import capfirst, get_text_list

from storage_backends.contrib.fields import model_fields
from storage_backends.documents.document import Document
from storage_backends.documents.entries import claim_of
from storage_backends.documents.operands import operand_of
from storage_backends.documents.query import Query
from storage_backends.documents.references import Reference
from storage_backends.errors import (
    AlreadyExists,
    Conflict,
    ConstraintError,
    Duplicate,
    InvalidQuery,
    ProtectedError,
    TooLarge,
)
from storage_backends.uploads import save_file

# What a save or delete may raise that the person who asked can do something about.
REFUSALS = (Conflict, ConstraintError, ProtectedError, TooLarge)
CHANGED = "Someone else changed this while you were working on it. Nothing was saved."


def chosen_fields(owner: str, model: type[Document], fields: Any, exclude: Any) -> list[str]:
    """Return the names that a Meta's `fields` and `exclude` select."""
    for option in (None if fields == "__all__" else fields, exclude):
        if isinstance(option, str):
            raise TypeError(f"{owner}.Meta takes a list of names. Did you mean [{option!r}]?")
    if unknown := [name for name in exclude or () if name not in model.model_fields]:
        raise FieldError(f"{owner} excludes {unknown[0]!r}, which {model.__name__} lacks.")
    names = model_fields(model) if fields in (None, "__all__") else fields
    return [name for name in names if name not in (exclude or ())]


def load_details(document: Document) -> None:
    """Give a document that came from a listing its Detail fields."""
    lacking = [name for name in document.__schema__.detail_fields if name not in vars(document)]
    if lacking:
        document.refresh_from_db(fields=lacking)


def assign(document: Document, values: Mapping[str, Any]) -> None:
    """Set several fields at once, storing any uploads, or raise Django's ValidationError.

    The document may lack required fields, which the caller sets before it saves.
    """
    model, schema = type(document), document.__schema__
    values = {n: save_file(v) if isinstance(v, File) else v for n, v in values.items()}
    held = {name: value for name, value in vars(document).items() if name in model.model_fields}
    try:
        whole = model.model_validate(held | values, strict=False, by_name=True, by_alias=False)
        values = {name: value for name, value in vars(whole).items() if name in held | values}
    except pydantic.ValidationError as error:
        if translated := translate(error):
            raise translated from None
        whole = None
        values = held | {n: operand_of(schema, n).exact(value) for n, value in values.items()}
    if document.revision and (moved := [n for n in schema.identity if values[n] != held[n]]):
        raise _by_field([(moved[0], ValidationError("This cannot be changed.", "immutable"))])
    vars(document).update(values)
    document.model_fields_set.update(values)
    if whole and callable(clean := getattr(document, "clean", None)):
        clean()


def rehearse(document: Document, values: Mapping[str, Any]) -> None:
    """Raise the ValidationError that these values would meet, changing and uploading nothing."""
    draft, own = document.model_copy(), model_fields(type(document))
    assign(draft, {n: v for n, v in values.items() if n in own and not isinstance(v, File)})
    check_unique(draft)


def check_unique(document: Document) -> None:
    """Raise ValidationError if a key or unique value is taken. A save checks this again."""
    schema, values, faults = document.__schema__, vars(document), []
    everything = document._base_manager.scan()
    is_named = all(name in values for name in schema.identity)
    is_numbered = any(each.field in schema.key for each in schema.counters)
    identity = {name: values.get(name) for name in schema.identity}
    if is_named and not (document.revision or is_numbered) and everything.find(**identity):
        faults.append(_taken(document, schema.key or schema.identity))
    for unique in schema.uniques:
        names = [*filter(None, [schema.group]), *unique.fields]
        # What a document still lacks may decide the constraint's condition too.
        needed = type(document).model_fields if unique.condition else names
        lacks = set(needed) & type(document).model_fields.keys() - values.keys()
        if lacks - set(schema.detail_fields) or not claim_of(unique, document):
            continue
        holders = everything.filter(
            *filter(None, [unique.condition]), **{n: schema.value(document, n) for n in names}
        )
        if any(not document.revision or each.pk != document.pk for each in holders.order_by()[:2]):
            faults.append(_taken(document, unique.fields, unique.message))
    if faults:
        raise _by_field(faults)


def explain(document: Document, error: Exception) -> ValidationError:
    """Return one of the REFUSALS in words for the person who asked."""
    fault: tuple[str, ValidationError]
    match error:
        case Duplicate():
            unique = (each for each in document.__schema__.uniques if each.fields == error.fields)
            own = next(unique, None)
            fault = _taken(document, error.fields, own.message) if own else _whole(str(error))
        case AlreadyExists():
            fault = _taken(document, document.__schema__.key or document.__schema__.identity)
        case ConstraintError():
            fault = error.fields[0], ValidationError("That no longer exists.", "invalid_choice")
        case ProtectedError():
            children = next(iter(error.protected_objects))._meta.verbose_name_plural
            name = document._meta.verbose_name
            fault = _whole(f"This {name} cannot be deleted while it has {children}.", "protected")
        case TooLarge():
            fault = _whole("This is too large to store. Shorten it and try again.", "too_large")
        case _:
            fault = _whole(CHANGED, "conflict")
    return _by_field([fault])


def candidates(reference: Reference, child: Mapping[str, Any]) -> Query[Any]:
    """Return the documents that a child with these values may refer to."""
    schema = reference.target.__schema__
    query: Query[Any] = reference.target._default_manager.scan()
    if schema.key and (group := reference.group_field or "") in child:
        return query.filter(**{schema.group: child[group]})
    return query


def key_of(parent: Any) -> Any:
    """Return what a reference to this document stores."""
    return vars(parent)[parent.__schema__.identity[-1]] if isinstance(parent, Document) else parent


def title_of(document: Any) -> str:
    """Return a document's own str(). Pydantic's default would show every field."""
    if document.__str__.__func__ is not pydantic.BaseModel.__str__:
        return str(document)
    values = (str(vars(document)[name]) for name in document.__schema__.identity)
    return " ".join([capfirst(str(document._meta.verbose_name)), *values])


def find_parent(query: Query[Any], key: Any, field: str | None = None) -> Any:
    """Return the one document that has this key, or None, whatever a client sent as the key."""
    try:
        found = list(query.filter(**{field or query.model.__schema__.identity[-1]: key})[:2])
    except InvalidQuery as error:
        if type(error) is not InvalidQuery:
            raise
        return None
    return found[0] if len(found) == 1 else None


def translate(error: pydantic.ValidationError) -> ValidationError | None:
    """Return pydantic's error as Django's, or None if it says only that fields are missing."""
    faults = []
    for each in error.errors():
        name, *inside = each["loc"] or (NON_FIELD_ERRORS,)
        if inside or each["type"] != "missing":
            where = ".".join(map(str, inside))
            text = each["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
            text = f"{where}: {text}" if where else text
            faults.append((str(name), ValidationError(text, each["type"])))
    return _by_field(faults) if faults else None


def _taken(
    document: Document, names: Sequence[str], message: Callable[[], str] | None = None
) -> tuple[str, ValidationError]:
    fields = model_fields(type(document))
    labels = [capfirst(fields[n].verbose_name if n in fields else n) for n in names]
    which = f" with this {get_text_list(labels, 'and')}" if labels else ""
    text = (
        message() if message else f"{capfirst(document._meta.verbose_name)}{which} already exists."
    )
    return names[0] if len(names) == 1 else NON_FIELD_ERRORS, ValidationError(text, "unique")


def _whole(text: str, code: str = "unique") -> tuple[str, ValidationError]:
    return NON_FIELD_ERRORS, ValidationError(text, code)


def _by_field(faults: Sequence[tuple[str, ValidationError]]) -> ValidationError:
    return ValidationError({name: [e for n, e in faults if n == name] for name, _ in faults})
