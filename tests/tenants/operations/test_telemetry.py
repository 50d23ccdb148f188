import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tenants.operations import telemetry


@pytest.fixture
def collector(configure):
    received = defaultdict(bytes)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received[self.path] += self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        configure(OTLP_ENDPOINT=f"http://127.0.0.1:{server.server_port}")
        yield received
        server.shutdown()


def test_nothing_is_exported_without_an_endpoint(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1")
    assert telemetry.exporter() is None


def test_spans_name_their_tenant_and_metrics_do_not(acme, neighbour, collector):
    for workspace in (acme, neighbour):
        workspace.api().get(workspace.url("api/v1/books/HUSH"))
    telemetry.exporter().traces.shutdown()
    telemetry.exporter().metrics.shutdown()

    traces = ExportTraceServiceRequest.FromString(collector["/v1/traces"])
    spans = [span for each in traces.resource_spans for span in each.scope_spans[0].spans]
    requests = {span.span_id: span for span in spans if span.name.startswith("GET /api/v1/")}
    assert [span.attributes[0].value.string_value for span in requests.values()] == [
        acme.tenant.pk.hex,
        neighbour.tenant.pk.hex,
    ]
    assert {span.parent_span_id for span in spans if "sqlite" in span.name} == set(requests)
    assert b"HUSH" not in collector["/v1/traces"]

    metrics = ExportMetricsServiceRequest.FromString(collector["/v1/metrics"])
    by_name = {each.name: each for each in metrics.resource_metrics[0].scope_metrics[0].metrics}
    [point] = by_name["freehold.request.duration"].histogram.data_points
    assert (point.count, {label.key for label in point.attributes}) == (2, {"tier", "status"})
    assert acme.tenant.pk.hex.encode() not in collector["/v1/metrics"]
