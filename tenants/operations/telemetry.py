"""A log line for each Azure call and, once an endpoint is set, traces and metrics."""

import logging
import os
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.dispatch import receiver
from django.http import HttpRequest

from storage_backends.calls import Call
from tenants.context import Payer
from tenants.operations.conf import Operations
from tenants.signals import request_answered, store_called, work_started

if TYPE_CHECKING:
    from tenants.operations.otlp import Exporter

logger = logging.getLogger("tenants.calls")


@receiver(work_started)
def open_span(
    tenant_id: UUID, name: str, request: HttpRequest | None, stack: ExitStack, **kwargs: Any
) -> None:
    if export := exporter():
        stack.enter_context(export.span(name, tenant_id, is_request=request is not None))


@receiver(request_answered)
def report_request(
    payer: Payer, request: HttpRequest, status: int, seconds: float, **kwargs: Any
) -> None:
    if export := exporter():
        export.request(payer, request, status, seconds)


@receiver(store_called)
def report_call(payer: Payer, call: Call, **kwargs: Any) -> None:
    if call.request_id:
        logger.log(
            logging.WARNING if call.status == 0 or call.status >= 500 else logging.INFO,
            "%s %s answered %d in %.1f ms: tenant %s, client request id %s",
            *(call.engine, call.operation, call.status, call.seconds * 1000),
            *(payer.tenant_id.hex, call.request_id),
        )
    if export := exporter():
        export.call(payer, call)


def exporter() -> "Exporter | None":
    endpoint = Operations.get().otlp_endpoint
    return _exporter(endpoint) if endpoint else None


@cache
def _exporter(endpoint: str) -> "Exporter":
    # OpenTelemetry is slow to import, and most processes never use it.
    from tenants.operations.otlp import Exporter

    return Exporter(endpoint)


os.register_at_fork(after_in_child=_exporter.cache_clear)
