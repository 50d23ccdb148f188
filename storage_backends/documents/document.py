"""The base class of everything that a tenant stores."""

from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models.utils import AltersData

from storage_backends.documents.drafts import difference, state_of
from storage_backends.documents.fields import stored_names
from storage_backends.documents.query import Query
from storage_backends.documents.references import registry as registry
from storage_backends.documents.schema import BaseDocument, Schema
from storage_backends.documents.transactions import delete, save
from storage_backends.errors import Conflict, DetailNotLoaded
from storage_backends.store import current_store

D = TypeVar("D", bound="Document")


class Manager:
    def __get__(self, instance: object, owner: type[D]) -> Query[D]:
        return Query(owner, current_store().tenant)


class Document(AltersData, BaseDocument):
    """A pydantic model that the active tenant stores.

    Its `Meta` has `group`, `key`, `indexes`, `name` and `version`. A class with none is abstract.
    """

    objects: ClassVar[Manager] = Manager()

    def save(self) -> None:
        """Insert this document, or update it if it is unchanged since it was loaded.

        Raises Unstorable at once if it would not read back the same. Raises AlreadyExists,
        Conflict, TooLarge or Unreadable; inside atomic(), when the block ends.
        """
        save(self)

    def delete(self) -> None:
        """Delete this document if it is unchanged since it was loaded. Raises Conflict."""
        delete(self)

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
        for method in (cls.save, cls.delete):
            vars(method)["alters_data"] = True
        stored_names(cls)  # Refuses two fields under one name.
        if meta := vars(cls).get("Meta"):
            cls.__schema__ = Schema(cls, meta)
            other = registry.get(cls.__schema__.name, cls)
            if (other.__module__, other.__qualname__) != (cls.__module__, cls.__qualname__):
                raise ImproperlyConfigured(
                    f"{cls.__name__} and {other.__module__}.{other.__name__} would be stored under "
                    "one name. Give one of them a Meta.name."
                )
            registry[cls.__schema__.name] = cls

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self.__pydantic_fields__:
                raise DetailNotLoaded(
                    f"{type(self).__name__}.{name} is a Detail field and listings do not read it. "
                    "Use get(), or add with_details() to the query."
                )
            return super().__getattr__(name)
