"""An HTTP proxy on loopback that stands between Freehold and a local store.

    with Proxy(upstream_port, latency=0.01, faults=0.05) as proxy:
        url = f"http://127.0.0.1:{proxy.port}/account"

A benchmark should give it a process of its own, so that it takes no turns with the measured code:
`python -m tests.end_to_end.faults.proxy UPSTREAM_PORT --port N --latency 0.01`.
"""

import random
import re
import socket
import socketserver
import threading
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import suppress
from urllib.parse import parse_qs

HOST = "127.0.0.1"
FAULTS = ["429", "503", "503 once applied", "dropped reply", "empty page"]

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
# A continuation token of the proxy's own, which stands for "from the start".
_START = "start"
_FROM_THE_START = re.compile(rb"&Next(?:Partition|Row)Key=start")


class Proxy(socketserver.ThreadingTCPServer):
    """`latency` is added to each round trip, and `faults` is the share of requests that fail.

    Both may be changed at any time, as may `on_applied(request)`, which is called when the store
    has answered a request and before the client hears of it.
    """

    daemon_threads = allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, upstream_port, *, port=0, latency=0.0, faults=0.0, seed=0):
        super().__init__((HOST, port), _Connection)
        self.upstream, self.port = (HOST, upstream_port), self.server_address[1]
        self.latency, self.faults, self.on_applied = latency, faults, None
        self.injected = Counter()
        self._random = random.Random(seed)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def draw_fault(self, request):
        if self._random.random() >= self.faults:
            return None
        is_table_query = request.startswith(b"GET") and b"$filter=" in _first_line(request)
        fault = self._random.choice(FAULTS if is_table_query else FAULTS[:-1])
        self.injected[fault] += 1
        return fault


class _Connection(socketserver.StreamRequestHandler):
    """Parses requests only. A client has one in flight, so the next bytes back are its reply."""

    disable_nagle_algorithm = True
    # The request whose reply has not begun, and what is to befall that.
    awaited = None

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as store:
            store.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=self._relay_replies, args=[store], daemon=True).start()
            try:
                while request := self._read_request():
                    self._forward(request, store)
            finally:
                store.shutdown(socket.SHUT_RDWR)

    def _read_request(self):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (line := self.rfile.readline()):
                return None
            head += line
        length = _LENGTH.search(head)
        return head + self.rfile.read(int(length[1]) if length else 0)

    def _forward(self, request, store):
        # All of it at once: a second sleep would only add the scheduler's error again.
        time.sleep(self.server.latency)
        line = _first_line(request)
        match fault := self.server.draw_fault(request):
            case "429" | "503":
                self.request.sendall(_refusal(fault))
            case "empty page":
                self.request.sendall(_empty_page(line))
            case _:
                self.awaited = request, fault
                store.sendall(_FROM_THE_START.sub(b"", line) + request[len(line) :])

    def _relay_replies(self, store):
        with suppress(OSError):
            while chunk := store.recv(1 << 18):
                (request, fault), self.awaited = self.awaited or (None, None), None
                if request and (on_applied := self.server.on_applied):
                    on_applied(request)
                if fault == "503 once applied":
                    self.request.sendall(_refusal("503", "Connection: close"))
                if fault:
                    break
                self.request.sendall(chunk)
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)


def _first_line(request):
    return request[: request.index(b"\r\n")]


def _refusal(status, *headers):
    return _reply(status, "", "x-ms-error-code: ServerBusy", "x-ms-retry-after-ms: 5", *headers)


def _empty_page(line):
    """Answer as Table Storage does when a query runs out of time: no rows, and a token."""
    query = parse_qs(line.split()[1].decode().partition("?")[2])
    tokens = [
        f"x-ms-continuation-{name}: {query.get(name, [_START])[0]}"
        for name in ("NextPartitionKey", "NextRowKey")
    ]
    return _reply("200", '{"value": []}', "Content-Type: application/json", *tokens)


def _reply(status, body, *headers):
    lines = [f"HTTP/1.1 {status} Injected", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


if __name__ == "__main__":
    parser = ArgumentParser(description="Add latency and faults in front of a local store.")
    parser.add_argument("upstream_port", type=int)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds a round trip")
    parser.add_argument("--faults", type=float, default=0.0, help="share of requests, 0 to 1")
    Proxy(**vars(parser.parse_args())).serve_forever()
