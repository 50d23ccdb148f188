"""Give each request an id, and put it and the tenant's on every log record."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar

from celery import current_task
from django.http import HttpRequest, HttpResponseBase

from storage_backends import NoTenant
from storage_backends.store import current_store

_current: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


class RequestIdMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        vars(request)["request_id"] = request_id = secrets.token_hex(8)
        token = _current.set(request)
        try:
            response = self.get_response(request)
        finally:
            _current.reset(token)
        response["X-Request-ID"] = request_id
        return response


class AddIds(logging.Filter):
    """In a task, the task's id stands for the request's."""

    def filter(self, record: logging.LogRecord) -> bool:
        # Django logs a response after the middleware has returned, and attaches the request.
        request = getattr(record, "request", None) or _current.get()
        task_id = current_task.request.id if current_task else None
        record.request_id = getattr(request, "request_id", task_id)
        record.tenant_id = getattr(request, "tenant_id", None)
        # Not from tenants.context: logging is set up before models may be imported.
        with suppress(NoTenant):
            record.tenant_id = current_store().tenant
        return True
