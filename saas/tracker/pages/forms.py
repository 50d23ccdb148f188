"""What the tracker's forms share: reading what was typed, and handing it back on a refusal."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from pydantic import BaseModel

from saas.tracker.history import EditConflict, mark
from saas.tracker.inputs import M, digest, validate
from storage_backends import DoesNotExist, TooLarge, Unavailable
from tenants import Refused, workspace_root

# After any of these, a form comes back with what was typed.
REFUSALS = (Refused, TooLarge, Unavailable)
LISTS = ("labels", "add_labels", "remove_labels")


def parse(model: type[M], request: HttpRequest, **given: Any) -> M:
    """Validate the posted fields. Raises Invalid."""
    values: dict[str, Any] = typed(request)
    for name in values.keys() & LISTS:
        values[name] = split_labels(values[name])
    if values.get("due") == "":
        values["due"] = None
    return validate(model, values | given)


def typed(request: HttpRequest) -> dict[str, str]:
    """Return the posted fields, with the line ends that the browser's text box had."""
    return {name: str(text).replace("\r\n", "\n") for name, text in request.POST.items()}


def split_labels(text: str) -> list[str]:
    return [label for label in re.split(r"\s*,\s*", text.strip()) if label]


def showing(**values: str) -> dict[str, str]:
    """Return a form's fields for these stored values, with the marks that it will send back."""
    return values | {f"seen_{name}": mark(value) for name, value in values.items()}


def seen(request: HttpRequest) -> dict[str, str]:
    """Return the marks of the values that the form showed, by field."""
    names = (name for name in request.POST if name.startswith("seen_"))
    return {name.removeprefix("seen_"): request.POST[name] for name in names}


def idempotency_key(request: HttpRequest, content: BaseModel) -> str:
    """Return an idempotency key, so that a double click or a resend creates one thing."""
    token = request.POST.get("idempotency_key")
    return digest(token, content) if token else ""


def refuse(
    request: HttpRequest, error: Exception, template: str, context: dict[str, Any]
) -> HttpResponse:
    """Draw a form again with the reason. This reads nothing, since storage may be the reason."""
    form = typed(request)
    match error:
        case EditConflict():
            status, reason = error.status, str(error)
            context = {
                **context,
                "theirs": {name: vars(error.current)[name] for name in error.fields},
            }
            # They have now seen the other version, so saving again replaces it.
            form |= {f"seen_{name}": mark(value) for name, value in context["theirs"].items()}
        case DoesNotExist():
            status, reason = 404, "This has been deleted in the meantime, so nothing was saved."
        case Refused():
            status, reason = error.status, str(error)
        case TooLarge():
            status, reason = 413, "This is too large to store. Shorten it and try again."
        case _:
            status, reason = 503, "This could not be saved just now. Try again in a moment."
    return render(request, template, {**context, "form": form, "error": reason}, status=status)


def go_back(request: HttpRequest, otherwise: str, *args: Any) -> HttpResponse:
    """Redirect to the form's `next` if that is in this workspace, or else to the named view."""
    url = request.POST.get("next", "")
    inside = url.startswith(workspace_root()) and url.isprintable()
    if inside and url_has_allowed_host_and_scheme(url, None):
        return HttpResponseRedirect(url)
    return redirect(otherwise, *args)
