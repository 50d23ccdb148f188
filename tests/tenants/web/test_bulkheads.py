"""One tenant, or one store, holds only its share of the web threads."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from itertools import islice

import pytest
from django.core.signals import request_finished
from django.db import OperationalError, connection
from django.test import Client

from storage_backends import retry
from tenants.models import Route
from tenants.signals import work_started
from tenants.web import bulkheads
from tenants.web.bulkheads import STORE, TENANT, UPLOADS, Bulkhead, Overloaded, bulkhead


@pytest.fixture(autouse=True)
def _eight_threads(monkeypatch):
    monkeypatch.setenv("WEB_THREADS", "8")
    bulkheads.release()


def flood(lanes, count, slow, refusals):
    """Send requests that stall until so many have been refused. Return what became of them."""
    fresh, go, peak = Bulkhead(), threading.Event(), []

    def request(number):
        try:
            with fresh.place(lanes(number), slow):
                peak.append(sum(bool(each.started) for each in fresh.tickets[:]))
                if refusals:
                    assert go.wait(20)
                return 200
        except Overloaded as error:
            return error.status

    with ThreadPoolExecutor(count) as threads:
        results = [threads.submit(request, number) for number in range(count)]
        list(islice(as_completed(results), refusals))
        held = len(fresh.tickets)
        go.set()
    assert fresh.tickets == []
    return Counter(each.result() for each in results), max(peak), held


def test_stalled_requests_hold_a_share_of_the_threads_and_the_rest_are_refused():
    assert flood(lambda n: [TENANT], 30, 0, 24) == ({200: 6, 429: 24}, 3, 6)


def test_tenants_of_one_hung_store_share_its_lane():
    outcome = flood(lambda n: [TENANT._replace(key=n), STORE], 30, 0, 24)
    assert outcome == ({200: 6, 503: 24}, 5, 6)


def test_burst_of_quick_requests_queues_and_none_is_refused():
    statuses, running, _ = flood(lambda n: [TENANT], 60, 60, 0)
    assert (statuses, running <= 3) == ({200: 60}, True)


@pytest.fixture
def occupy(monkeypatch):
    """Fill a lane, as other threads' stalled requests would."""
    monkeypatch.setattr(bulkheads, "LONGEST_WAIT", 0)
    with ExitStack() as stack:
        yield lambda lane, count: [
            stack.enter_context(bulkhead.place([lane], 0)) for _ in range(count)
        ]


def test_tenant_with_its_share_in_flight_is_refused_and_its_neighbour_served(
    workspace, neighbour, occupy, settings
):
    settings.MIDDLEWARE = ["tenants.web.health.HealthMiddleware", *settings.MIDDLEWARE]
    occupy(TENANT._replace(key=workspace.tenant.pk), 3)
    refusal = workspace.api().get(workspace.url("api/v1/books"))
    assert (refusal.status_code, refusal["Retry-After"]) == (429, "2")
    assert neighbour.api().get(neighbour.url("api/v1/books")).status_code == 200
    occupy(bulkheads.EVERYONE, 7)
    assert Client().get("/livez").status_code == 200


def test_stalled_uploads_leave_their_own_workspace_readable(workspace, occupy):
    occupy(UPLOADS._replace(key=workspace.tenant.pk), 2)
    api, url = workspace.api(), workspace.url("api/v1/books")
    assert api.post(url, "x" * 100_000, content_type="text/plain").status_code == 429
    assert api.get(url).status_code == 200


def test_upload_is_refused_at_once_when_threads_run_short(workspace, occupy, monkeypatch):
    occupy(UPLOADS._replace(key=workspace.tenant.pk), 2)
    occupy(bulkheads.VISITORS._replace(share=1), 4)
    monkeypatch.setattr(bulkheads, "LONGEST_WAIT", 600)
    monkeypatch.setattr(bulkheads, "SLOW", 600)
    url = workspace.url("api/v1/books")
    assert workspace.api().post(url, "x" * 100_000, content_type="text/plain").status_code == 429


def test_place_is_held_until_the_response_has_been_sent(workspace):
    api, held = workspace.api(), []

    def note(**kwargs):
        held.append(len(bulkhead.tickets))

    request_finished.disconnect(bulkheads.release)
    request_finished.connect(note)
    request_finished.connect(bulkheads.release)
    api.get(workspace.url("api/v1/books"))
    assert (held, bulkhead.tickets) == ([1], [])


def test_web_request_waits_less_on_throttling_unless_its_workspace_is_moving(workspace):
    api, timeouts = workspace.api(), []

    def note(**kwargs):
        timeouts.append(retry.throttle_timeout.get())

    work_started.connect(note)
    api.get(workspace.url("api/v1/books"))
    Route.objects.update(target=workspace.tenant.route.source)
    api.get(workspace.url("api/v1/books"))
    assert timeouts == [retry.WEB_THROTTLE_TIMEOUT, retry.TIMEOUT]


@pytest.mark.parametrize("answered", [0, 1, 2])
def test_catalog_that_is_down_gives_503_and_says_when_to_retry(workspace, answered):
    def fail(execute, *statement):
        if next(statements, None) is None:
            raise OperationalError("connection refused")
        return execute(*statement)

    api, browser = workspace.api(), workspace.browser()
    requests = [(browser, workspace.url("settings/members/"), "text/html")]
    if not answered:
        requests += [(api, workspace.url("api/v1/books"), "application/json")]
        requests += [(browser, "/console/", "text/html")]
    for client, url, kind in requests:
        statements = iter(range(answered))
        with connection.execute_wrapper(fail):
            response = client.get(url)
        assert (response.status_code, response["Retry-After"]) == (503, "2")
        assert response["Content-Type"].startswith(kind)
