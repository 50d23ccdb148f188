"""Django's generic views, for documents. Each takes the options of its namesake."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ImproperlyConfigured
from django.http import Http404, HttpRequest, HttpResponse
from django.views import generic

from storage_backends.contrib import editing
from storage_backends.contrib.forms import CarriedField, documentform_factory
from storage_backends.errors import InvalidQuery

__all__ = ["CreateView", "DeleteView", "DetailView", "ListView", "UpdateView"]


def found_or_404(get: Callable[[], Any]) -> Any:
    """Return what a URL names. A key of the wrong type, such as "abc" for 12, names nothing."""
    try:
        return get()
    except InvalidQuery as error:
        if isinstance(error.__cause__, ValueError):
            raise Http404 from error
        raise


class ListView(generic.ListView):  # type: ignore[type-arg]
    model: Any = None
    queryset: Any = None


class SingleDocumentMixin(generic.detail.SingleObjectMixin):  # type: ignore[type-arg]
    model: Any = None
    queryset: Any = None
    object: Any

    def get_object(self, queryset: Any = None) -> Any:
        """Find the document by `pk` or `slug`, or else by URL arguments named for its key."""
        query: Any = self.get_queryset() if queryset is None else queryset
        given, names = vars(self)["kwargs"], query.model.__schema__.identity
        by_django = super().get_object
        if {self.pk_url_kwarg, self.slug_url_kwarg} & given.keys() or set(names) - given.keys():
            return found_or_404(lambda: by_django(query))
        if found := found_or_404(lambda: query.find(**{name: given[name] for name in names})):
            return found
        raise Http404

    def get_queryset(self) -> Any:
        form_class = getattr(self, "form_class", None)
        if self.model is None and self.queryset is None and hasattr(form_class, "model"):
            return form_class.model._default_manager.all()  # type: ignore[union-attr]
        return super().get_queryset()

    def get_context_object_name(self, obj: Any) -> str:
        return str(self.context_object_name or obj._meta.model_name)

    def get_template_names(self) -> list[str]:
        view: Any = self
        if view.template_name:
            return [view.template_name]
        meta = (self.object or self.get_queryset().model)._meta
        default = f"{meta.app_label}/{meta.model_name}{view.template_name_suffix}.html"
        return [*filter(None, [getattr(self.object, view.template_name_field or "", "")]), default]


class DetailView(SingleDocumentMixin, generic.DetailView):  # type: ignore[type-arg]
    # mypy takes an attribute's type from the nearest base only if that is a direct one.
    queryset: Any = None


class DocumentFormMixin(SingleDocumentMixin):
    def get_form_class(self) -> Any:
        view: Any = self
        if (view.fields is None) == (view.form_class is None):
            raise ImproperlyConfigured(f"{type(self).__name__} needs `fields` or `form_class`.")
        return view.form_class or documentform_factory(
            self.get_queryset().model, fields=view.fields
        )

    def submit(self) -> HttpResponse:
        view: Any = self
        form = view.get_form()
        if form.is_valid():
            with form.reporting():
                return view.form_valid(form)  # type: ignore[no-any-return]
        return view.form_invalid(form)  # type: ignore[no-any-return]


class CreateView(DocumentFormMixin, generic.CreateView):  # type: ignore[type-arg]
    form_class: Any = None
    queryset: Any = None

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.object = None
        return self.submit()


class UpdateView(DocumentFormMixin, generic.UpdateView):  # type: ignore[type-arg]
    form_class: Any = None
    queryset: Any = None

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.object = self.get_object()
        return self.submit()


class DeleteForm(forms.Form):
    revision = CarriedField(required=False)


class DeleteView(SingleDocumentMixin, generic.DeleteView):  # type: ignore[type-arg]
    """Reports on its form a document that is protected, or has changed since it was shown."""

    form_class: Any = DeleteForm
    queryset: Any = None

    def get_initial(self) -> dict[str, Any]:
        return {"revision": self.object.revision, **super().get_initial()}

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.object = self.get_object()
        form: Any = self.get_form()
        if form.is_valid():
            try:
                self.object.expect(form.cleaned_data.get("revision") or self.object.revision)
                return self.form_valid(form)
            except editing.REFUSALS as error:
                form.add_error(None, editing.explain(self.object, error).messages)
                form.data = form.data.copy()
                form.data[form.add_prefix("revision")] = self.object.revision
        return self.form_invalid(form)
