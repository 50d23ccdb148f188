from types import SimpleNamespace

import pytest
from azure.core.exceptions import ServiceResponseError
from azure.core.pipeline.transport import RequestsTransport

from storage_backends import Unavailable, breaker, retry
from storage_backends.concurrency import setting
from storage_backends.errors import Throttled
from storage_backends.store import current_store


@pytest.fixture
def clock(monkeypatch):
    """A clock that only sleeping advances."""
    clock = SimpleNamespace(now=1.0)

    def sleep(seconds):
        clock.now += seconds

    for module in (breaker, retry):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep)
        )
    yield clock
    breaker._breakers.cache_clear()


def in_a_request():
    return setting(retry.throttle_timeout, retry.WEB_THROTTLE_TIMEOUT)


def test_web_request_gives_up_on_throttling_before_a_worker_does(clock):
    def attempts():
        made = []

        def throttled():
            made.append(1)
            raise Throttled("429", retry_after=1)

        with pytest.raises(Unavailable):
            retry.with_retries(throttled)
        return len(made)

    with in_a_request():
        assert attempts() == 3
    assert attempts() > 10


@pytest.mark.parametrize("profile", ["tables", "cosmos"], indirect=True)
def test_store_that_is_down_is_not_called_until_a_probe_finds_it_back(
    profile, acme, clock, monkeypatch
):
    sent = []

    def hang(transport, request, **options):
        sent.append(request)
        clock.now += 0.5
        raise ServiceResponseError("timed out")

    with acme.enter():
        read = lambda: current_store().read_slot(0, lambda to: to.partition.get("absent"))  # noqa: E731
        with monkeypatch.context() as down, in_a_request():
            down.setattr(RequestsTransport, "send", hang)
            for _ in range(50):
                with pytest.raises(breaker.StoreDown):
                    read()
            assert len(sent) == breaker.FAILURES
        clock.now += breaker.PROBE_EVERY
        with in_a_request():
            assert [read(), read()] == [None, None]
