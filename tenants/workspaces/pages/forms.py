"""Bind a page's form, and show the person what came of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from tenants.errors import Refused

F = TypeVar("F", bound=forms.BaseForm)


def form_for(request: HttpRequest, kind: type[F], **options: Any) -> F:
    return kind(request.POST if request.method == "POST" else None, label_suffix="", **options)


@contextmanager
def refusal_in(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """Show a refusal as the form's error, so that what was typed is kept."""
    try:
        yield
    except Refused as refusal:
        form.add_error(field, str(refusal))


@contextmanager
def outcome(request: HttpRequest, success: str = "") -> Iterator[None]:
    """Say on the next page that the block succeeded, or why it was refused."""
    try:
        yield
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        # Django drops an empty message.
        messages.success(request, success)
