"""A document class's `_meta`: the names that Django's shortcuts and views ask a model for."""

from django.apps import apps
from django.utils.text import camel_case_to_spaces, format_lazy


class Options:
    def __init__(self, document: type, meta: type) -> None:
        self.model = document
        self.object_name = document.__name__
        self.ordering = list(getattr(meta, "ordering", ()))
        self.model_name = self.object_name.lower()
        self.verbose_name = getattr(meta, "verbose_name", camel_case_to_spaces(self.object_name))
        plural = format_lazy("{}s", self.verbose_name)
        self.verbose_name_plural = getattr(meta, "verbose_name_plural", plural)

    @property
    def app_label(self) -> str:
        app = apps.get_containing_app_config(self.model.__module__)
        return app.label if app else self.model.__module__.partition(".")[0]

    @property
    def label(self) -> str:
        return f"{self.app_label}.{self.object_name}"

    @property
    def label_lower(self) -> str:
        return f"{self.app_label}.{self.model_name}"
