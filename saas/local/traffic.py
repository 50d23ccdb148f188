"""Paced requests to a workspace's API, on this machine only, that stop by themselves."""

import json
import threading
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tenants.testing.processes import HOST

# No stream runs longer or faster than this, whatever it is asked for.
LONGEST, FASTEST = 900, 500
PROJECT = "projects/LOAD"


class NotLocal(ValueError):
    pass


class Reply(NamedTuple):
    sent: float
    seconds: float
    # 0 if no reply came.
    status: int


class Client:
    """One connection, always to the loopback address, which follows no proxy or redirect."""

    def __init__(self, site_url: str, slug: str, token: str) -> None:
        self.arguments = site_url, slug, token
        self._connection = HTTPConnection(HOST, local_port(site_url), timeout=30)
        self._root = f"/w/{slug}/api/v1/"
        self._headers = {
            "Host": urlsplit(site_url).netloc,
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
        }

    def call(self, path: str, body: Any = None) -> int:
        """GET, or with a body POST, and return the status."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        try:
            self._connection.request(method, self._root + path, content, self._headers)
            response = self._connection.getresponse()
            response.read()
            return response.status
        except (OSError, HTTPException):
            self.close()
            return 0

    def close(self) -> None:
        self._connection.close()

    def add_samples(self, issues: int) -> bool:
        """Make the project that streams use, unless it is there, and say whether it now is."""
        status = self.call("projects", {"key": "LOAD", "name": "Simulated load"})
        if status == 201:
            return all(write(self, number) == 201 for number in range(issues))
        return self.call(PROJECT) == 200


def local_port(site_url: str) -> int:
    site = urlsplit(site_url)
    if site.scheme != "http" or site.hostname not in ("localhost", HOST):
        raise NotLocal(f"Load is sent only to http://localhost, and this site is {site_url}.")
    return site.port or 80


def read(client: Client, number: int) -> int:
    return client.call(f"{PROJECT}/issues?limit=20")


def write(client: Client, number: int) -> int:
    return client.call(f"{PROJECT}/issues", {"title": f"Simulated issue {number}"})


def mostly_read(client: Client, number: int) -> int:
    # A prime, so that writes do not fall into step with what a budget admits.
    return (read if number % 13 else write)(client, number)


class Stream:
    """Sends `rate` requests a second from the moment it is made, heedless of Retry-After."""

    def __init__(
        self, client: Client, send: Callable[[Client, int], int], rate: float, seconds: float
    ) -> None:
        self.replies: list[Reply] = []
        self._send, self._rate = send, min(rate, FASTEST)
        self._start, self._stopping = time.monotonic(), threading.Event()
        self._end = self._start + min(seconds, LONGEST)
        count, lanes = int(self._rate * min(seconds, LONGEST)), 1 + int(self._rate // 30)
        self._threads = [
            threading.Thread(
                target=self._run,
                args=(Client(*client.arguments), range(lane, count, lanes)),
                daemon=True,
            )
            for lane in range(lanes)
        ]
        for thread in self._threads:
            thread.start()

    def finish(self, *, early: bool = False) -> list[Reply]:
        if early:
            self._stopping.set()
        for thread in self._threads:
            thread.join()
        return self.replies

    def _run(self, client: Client, numbers: range) -> None:
        for number in numbers:
            wait = self._start + number / self._rate - time.monotonic()
            if self._stopping.wait(max(wait, 0)) or time.monotonic() > self._end:
                break
            sent = time.monotonic()
            status = self._send(client, number)
            self.replies.append(Reply(sent, time.monotonic() - sent, status))
        client.close()


def percentile(replies: list[Reply], part: float) -> float:
    """Return the milliseconds within which this part of the replies came."""
    times = sorted(reply.seconds for reply in replies)
    return 1000 * times[min(int(part * len(times)), len(times) - 1)] if times else 0.0
