"""Turn the errors that any workspace view may raise into a page, or into JSON for the API."""

import logging
import math
from http import HTTPStatus

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from storage_backends import Conflict, DoesNotExist, InvalidCursor, KeyReused, TooLarge, Unavailable
from storage_backends.errors import ConstraintError, ProtectedError, StorageError
from tenants.errors import Refused
from tenants.web.access import is_api
from tenants.web.gates import KeptOut

logger = logging.getLogger(__name__)

CATALOG_DOWN = (OperationalError, InterfaceError)
# The kinds of error that failure_response() may answer.
ANSWERED = (Refused, Http404, PermissionDenied, RequestDataTooBig, StorageError, *CATALOG_DOWN)


def failure_response(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """Return the response to an expected error, or None for any other."""
    match error:
        case Refused():
            status, detail = error.status, str(error)
        case Http404() | DoesNotExist():
            status, detail = 404, "There is nothing here, or you do not have access to it."
        case PermissionDenied():
            status, detail = 403, str(error) or "You may not do this."
        case ConstraintError() | ProtectedError():
            status, detail = 409, str(error)
        case Conflict():
            status, detail = 409, "Someone else changed this first. Load it again and retry."
        case InvalidCursor():
            status, detail = 400, str(error)
        case KeyReused():
            status, detail = 422, str(error)
        case TooLarge():
            status, detail = 413, "This is too large to store. Shorten it and try again."
        case RequestDataTooBig():
            status, detail = 413, "This request is too large. Shorten it and try again."
        case Unavailable():
            logger.warning("Storage is unavailable: %s", error)
            status, detail = 503, str(error)
        case OperationalError() | InterfaceError():
            logger.error("The catalog is unavailable.", exc_info=error)
            status, detail = 503, "The service is unavailable for a moment. Try again."
        case _:
            return None
    if is_api(request):
        response: HttpResponse = JsonResponse({"detail": detail}, status=status)
    else:
        context = {"status": status, "title": HTTPStatus(status).phrase, "detail": detail}
        # The first is there if `tenants.workspaces` or the project has it.
        template = error.template if isinstance(error, KeptOut) else "tenants/failure.html"
        try:
            templates = [template, "tenants/error.html"]
            response = render(request, templates, {**context, "error": error}, status=status)
        except CATALOG_DOWN:
            # The site's own layout reads the session.
            response = HttpResponse(render_to_string("tenants/error.html", context), status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        response["Retry-After"] = str(math.ceil(getattr(error, "retry_after", 0)) or 2)
    return response


def wrong_method(response: HttpResponseBase) -> HttpResponseBase:
    """Put a 405 as the API's other errors are, unless it already is JSON."""
    if "json" in response.get("Content-Type", ""):
        return response
    allowed = response.get("Allow", "")
    detail = f"This path does not take that method. It takes: {allowed}."
    return JsonResponse({"detail": detail}, status=405, headers={"Allow": allowed})
