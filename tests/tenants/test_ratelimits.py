import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenants.ratelimits import RateLimit
from tenants.ratelimits.limiter import Limiter
from tests.support.servers import running_redis

DAILY = RateLimit("test", 20, 86_400)


@pytest.fixture(params=["file", "redis"])
def url(request, monkeypatch):
    # On a busy machine Redis can take longer than the limiter waits before it counts alone.
    monkeypatch.setattr("tenants.ratelimits.limiter.TIMEOUT", 30)
    return request.getfixturevalue("redis_url") if request.param == "redis" else ""


def test_processes_share_one_count(url, tmp_path):
    processes = [Limiter(url, tmp_path), Limiter(url, tmp_path)]
    assert processes[0].hit(DAILY, "other", 1) == 0
    with ThreadPoolExecutor(8) as pool:
        waits = list(pool.map(lambda n: processes[n % 2].hit(DAILY, "a", 1), range(60)))
    assert waits.count(0) == 20
    assert processes[1].hit(DAILY, "other", 19) == 0
    assert processes[1].hit(DAILY, "another", 21) > 0


def test_caller_who_waits_as_told_is_admitted(url, configure):
    configure(REDIS_URL=url)
    limit = RateLimit("test", 10, 1)
    for _ in range(3):
        while not (wait := limit.hit("a")):
            pass
        time.sleep(wait + 0.02)
        assert limit.hit("a") == 0


def test_limits_hold_in_each_process_while_redis_is_down(configure, tmp_path):
    with running_redis(tmp_path) as url:
        configure(REDIS_URL=url)
        assert DAILY.hit("a") == 0
    assert [DAILY.hit("a") for _ in range(30)].count(0) == 20


def test_silent_redis_is_waited_for_once(configure, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(REDIS_URL=f"redis://127.0.0.1:{silent.getsockname()[1]}")
        assert [DAILY.hit("a") for _ in range(10)] == [0] * 10
    assert caplog.text.count("per process") == 1
