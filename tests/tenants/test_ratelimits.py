import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from redis import Redis

from tenants.ratelimits import Limiter, RateLimit
from tests.support.servers import running_redis

DAILY = RateLimit("test", 20, 86_400)
AGE_KEYS = """
for _, key in ipairs(redis.call('keys', '*')) do
    redis.call('pexpire', key, redis.call('pttl', key) - ARGV[1])
end
"""


@pytest.fixture(params=["file", "redis"])
def url(request, monkeypatch):
    # On a busy machine Redis can take longer than the limiter waits before it counts alone.
    monkeypatch.setattr("tenants.ratelimits.TIMEOUT", 30)
    return request.getfixturevalue("redis_url") if request.param == "redis" else ""


def test_processes_share_one_count(url, tmp_path):
    processes = [Limiter(url, tmp_path), Limiter(url, tmp_path)]
    assert processes[0].hit(DAILY, "other", 1) == 0
    with ThreadPoolExecutor(8) as pool:
        waits = list(pool.map(lambda n: processes[n % 2].hit(DAILY, "a", 1), range(60)))
    assert waits.count(0) == 20
    assert processes[1].hit(DAILY, "other", 19) == 0
    assert processes[1].hit(DAILY, "another", 21) > 0


@pytest.fixture
def wait_for(url, monkeypatch):
    """Return a function that makes seconds pass. The file's clock starts as a window opens."""
    clock = SimpleNamespace(now=1_000_000, time=lambda: clock.now)
    monkeypatch.setattr("tenants.ratelimits.sqlite.time", clock)

    def wait_for(seconds):
        clock.now += seconds
        if url:
            with Redis.from_url(url) as redis:
                redis.eval(AGE_KEYS, 0, int(seconds * 1000))

    return wait_for


@pytest.mark.parametrize("costs", [[1], [4], [10], [1, 7, 2]])
def test_caller_who_waits_as_told_is_admitted(url, configure, wait_for, costs):
    configure(REDIS_URL=url)
    limit = RateLimit("test", 10, 1000)
    for cost in costs * 12:
        while not (wait := limit.hit("a", cost)):
            pass
        wait_for(wait)
        assert limit.hit("a", cost) == 0


def test_caller_is_not_told_to_wait_longer_than_needed(url, configure, wait_for):
    configure(REDIS_URL=url)
    limit = RateLimit("test", 10, 1000)
    assert limit.hit("a", 10) == 0
    assert 1300 < limit.hit("a", 5) < 1401
    wait_for(1100)
    assert 200 < limit.hit("a", 5) < 301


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


def test_a_new_process_can_meet_its_first_requests_all_at_once():
    # Making a limiter connects to nothing.
    program = """
from concurrent.futures import ThreadPoolExecutor
from tenants.ratelimits import Limiter
with ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda _: Limiter("redis+unix:///none", None), range(8)))
"""
    subprocess.run([sys.executable, "-c", program], check=True)
