"""The export itself. Metrics never carry a tenant, so their number stays the same as tenants grow.

Spans do carry one, since each is stored alone.
"""

import time
from contextlib import AbstractContextManager
from uuid import UUID

from django.http import HttpRequest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from storage_backends.calls import Call
from tenants.context import Payer

SECONDS = [0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10]


class Exporter:
    def __init__(self, endpoint: str) -> None:
        endpoint = endpoint.removesuffix("/")
        resource = Resource.create({"service.name": "freehold"})
        self.traces = TracerProvider(resource=resource)
        self.traces.add_span_processor(
            BatchSpanProcessor(OTLPSpanExporter(f"{endpoint}/v1/traces"))
        )
        reader = PeriodicExportingMetricReader(OTLPMetricExporter(f"{endpoint}/v1/metrics"))
        self.metrics = MeterProvider([reader], resource)

        self._tracer = self.traces.get_tracer("tenants")
        meter = self.metrics.get_meter("tenants")
        self._requests, self._calls = (
            meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=SECONDS)
            for name in ("freehold.request.duration", "freehold.store.duration")
        )
        self._entities = meter.create_counter("freehold.store.entities")
        self._request_units = meter.create_counter("freehold.store.request_units")

    def span(
        self, name: str, tenant_id: UUID, *, is_request: bool
    ) -> AbstractContextManager[trace.Span]:
        # An exception's message may quote a tenant's content.
        return self._tracer.start_as_current_span(
            name,
            kind=trace.SpanKind.SERVER if is_request else trace.SpanKind.CONSUMER,
            attributes={"tenant.id": tenant_id.hex},
            record_exception=False,
            set_status_on_exception=False,
        )

    def request(self, payer: Payer, request: HttpRequest, status: int, seconds: float) -> None:
        self._requests.record(seconds, {"tier": payer.tier, "status": _kind_of(status)})
        span = trace.get_current_span()
        if match := request.resolver_match:
            span.update_name(f"{request.method} /{match.route}")
        span.set_attribute("http.response.status_code", status)
        if status >= 500:
            span.set_status(trace.StatusCode.ERROR)

    def call(self, payer: Payer, call: Call) -> None:
        labels = {
            "tier": payer.tier or "upkeep",
            "engine": call.engine,
            "operation": call.operation,
            "status": _kind_of(call.status),
        }
        self._calls.record(call.seconds, labels)
        self._entities.add(call.entities, labels)
        self._request_units.add(call.request_units, labels)
        now = time.time_ns()
        self._tracer.start_span(
            f"{call.engine} {call.operation}",
            kind=trace.SpanKind.CLIENT,
            start_time=now - int(call.seconds * 1e9),
            attributes={
                "tenant.id": payer.tenant_id.hex,
                "azure.client.request_id": call.request_id,
                "azure.cosmosdb.operation.request_charge": call.request_units,
                "db.response.status_code": str(call.status),
            },
        ).end(now)


def _kind_of(status: int) -> str:
    return str(status) if status in (0, 429, 500, 503) else f"{status // 100}xx"
