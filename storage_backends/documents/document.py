"""The base class of everything that a tenant stores."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from asgiref.sync import sync_to_async
from django.core.exceptions import ImproperlyConfigured, ObjectDoesNotExist
from django.db.models.utils import AltersData
from pydantic import ConfigDict

from storage_backends import errors
from storage_backends.documents import related, updates
from storage_backends.documents.drafts import difference, state_of
from storage_backends.documents.fields import stored_names
from storage_backends.documents.options import Options
from storage_backends.documents.query import Manager, Query
from storage_backends.documents.records import origin_of, set_origin
from storage_backends.documents.references import registry as registry
from storage_backends.documents.schema import BaseDocument, Schema, stored_meta, unstored
from storage_backends.documents.terms import field_name
from storage_backends.errors import Conflict, DetailNotLoaded


class _DefaultManager:
    def __get__(self, instance: object, owner: type["Document"]) -> Any:
        return owner.objects


class Document(AltersData, BaseDocument):
    """A pydantic model that the active tenant stores, once it has a Meta or an automatic id."""

    model_config = ConfigDict(ignored_types=(Manager,))

    objects: ClassVar[Query[Self]] = Manager()
    # Django's shortcuts and generic views look for these.
    _default_manager: ClassVar[Any] = _DefaultManager()
    _base_manager: ClassVar[Query[Self]] = Manager()
    _meta: ClassVar[Options]

    class DoesNotExist(errors.DoesNotExist, ObjectDoesNotExist):
        pass

    class MultipleObjectsReturned(errors.MultipleObjectsReturned):
        pass

    def save(self, *, update_fields: Iterable[str] | None = None) -> None:
        """Insert this document, or update it if it is unchanged since it was loaded.

        Raises Unstorable at once if it would not read back the same. Raises AlreadyExists,
        Conflict, TooLarge or Unreadable; inside atomic(), when the block ends.
        """
        updates.save(self, update_fields)

    def delete(self) -> None:
        """Delete this document if it is unchanged since it was loaded. Raises Conflict."""
        updates.delete(self)

    def refresh_from_db(self, *, fields: Iterable[str] | None = None) -> None:
        """Read the stored document again, or only some of its fields. Raises DoesNotExist."""
        schema = self.__schema__
        updates.tenant_of(self)
        stored = self._base_manager.get(**{name: vars(self)[name] for name in schema.identity})
        if fields is None:
            vars(self).clear()
            vars(self).update(vars(stored))
            object.__setattr__(self, "__pydantic_extra__", stored.__pydantic_extra__)
            self.model_fields_set.update(stored.model_fields_set)
            set_origin(self, origin_of(stored))
        for name in (field_name(schema, each) for each in fields or ()):
            vars(self)[name] = vars(stored)[name]
        object.__setattr__(self, "_parents", {})

    async def asave(self, **options: Any) -> None:
        await sync_to_async(self.save)(**options)

    async def adelete(self) -> None:
        await sync_to_async(self.delete)()

    async def arefresh_from_db(self, *, fields: Iterable[str] | None = None) -> None:
        await sync_to_async(self.refresh_from_db)(fields=fields)

    def expect(self, revision: str) -> None:
        """Raise Conflict unless this is the revision that a form or API client started from."""
        if revision != self.revision:
            raise Conflict(f"{self.__schema__.label(vars(self))} has changed since that revision.")

    def model_post_init(self, context: Any, /) -> None:
        # Rebuilt from a listed document's dump, it lacks the details as that one did.
        if isinstance(context, dict) and "stored" in context:
            return
        if self.revision and hasattr(type(self), "__schema__"):
            for name in set(self.__schema__.detail_fields) - self.model_fields_set:
                vars(self).pop(name, None)

    def __eq__(self, other: object) -> bool:
        """Compare the fields that both hold: one from a listing has not read its details."""
        if type(other) is not type(self):
            return NotImplemented
        mine, theirs = state_of(self) or {}, state_of(other) or {}
        return (mine.keys() ^ theirs.keys()) <= self.__pydantic_fields__.keys() and all(
            mine[name] == theirs[name] or not difference(mine[name], theirs[name])
            for name in mine.keys() & theirs.keys()
        )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        # Templates call what they name. Set here, this also covers an override in a mixin.
        for method in (cls.save, cls.delete, cls.asave, cls.adelete):
            vars(method)["alters_data"] = True
        stored_names(cls)  # Refuses two fields under one name.
        if meta := stored_meta(cls):
            cls.__schema__ = Schema(cls, meta)
            other = registry.get(cls.__schema__.name, cls)
            if (other.__module__, other.__qualname__) != (cls.__module__, cls.__qualname__):
                raise ImproperlyConfigured(
                    f"{cls.__name__} and {other.__module__}.{other.__name__} would be stored under "
                    "one name. Give one of them a Meta.name."
                )
            registry[cls.__schema__.name] = cls
            cls._meta = Options(cls, meta)
            for name in ("DoesNotExist", "MultipleObjectsReturned"):
                body = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.{name}"}
                setattr(cls, name, type(name, (getattr(cls, name),), body))

    if TYPE_CHECKING:

        @property
        def pk(self) -> Any:
            """The key's value, or with a group or several fields, a tuple of them all."""

    else:

        def __setattr__(self, name: str, value: Any) -> None:
            if updates.is_expression(value) and name in self.__pydantic_fields__:
                # save() computes it from the stored document, and validates the result.
                vars(self)[name] = value
            else:
                super().__setattr__(name, value)

        def __getattr__(self, name: str) -> Any:
            if name in self.__pydantic_fields__:
                raise DetailNotLoaded(
                    f"{type(self).__name__}.{name} is a Detail field and listings do not read it. "
                    "Use get(), or add with_details() to the query."
                )
            if name == "__schema__":
                raise AttributeError(unstored(type(self)))
            # Not attributes of the class, so that a field may have either name.
            if not name.startswith("_") and (schema := getattr(type(self), "__schema__", None)):
                if name == "pk":
                    values = tuple(vars(self)[each] for each in schema.identity)
                    return values[0] if len(values) == 1 else values
                if reference := related.referrer(schema, name):
                    return reference.source._default_manager.children_of(self, name)
            return super().__getattr__(name)
