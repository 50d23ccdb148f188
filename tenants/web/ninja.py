"""Find django-ninja's operations, which it hides from middleware behind one view for each path."""

import inspect
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse


def operations_of(view: Any) -> list[Any]:
    """Return the operations that a URL's view chooses among, or none if it is not ninja's."""
    view = inspect.unwrap(view)
    if getattr(view, "__module__", None) != "ninja.operation":
        return []
    cells = (cell.cell_contents for cell in view.__closure__)
    return [operation for each in cells for operation in getattr(each, "operations", ())]


def operation_made_from(function: Any) -> Any:
    """Return the operation that `@api.get` or its like has made of a function, if any."""
    attached = getattr(function, "__dict__", {}).values()
    return next((each for each in attached if type(each).__module__ == "ninja.operation"), None)


def reraise_under_debug(view: Any, errors: tuple[type[Exception], ...]) -> None:
    """Have a view's API leave these errors to middleware, as it does with DEBUG off.

    An exception handler would do that too, but would displace the project's own.
    """
    for api in {operation.api for operation in operations_of(view)}:
        if "on_exception" not in vars(api):
            api.on_exception = partial(_on_exception, api.on_exception, errors)


def _on_exception(
    handle: Any, errors: tuple[type[Exception], ...], request: HttpRequest, error: Exception
) -> HttpResponse:
    response: HttpResponse = handle(request, error)
    is_traceback = (response.status_code, response.get("Content-Type")) == (500, "text/plain")
    if is_traceback and isinstance(error, errors):
        raise error
    return response
