"""The shipped gunicorn settings, under clients that stop half way."""

import selectors
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import requests

from tenants.testing.processes import HOST

UPLOADS = 80
# Each of the two processes lets three quarters of its 32 threads run or wait.
HELD = 2 * 24


def test_stalled_uploads_leave_the_site_answering_and_a_burst_is_served_whole(demo):
    slug = demo.workspace("--no-limits")
    noisy, neighbour = demo.api(slug), demo.api(demo.workspace())
    noisy.post("projects", json={"key": "WEB", "name": "Website"})
    headers = {
        **noisy.headers,
        "Host": urlsplit(demo.url).netloc,
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": "10000000",
    }
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        for _ in range(UPLOADS):
            upload = stack.enter_context(closing(HTTPConnection(HOST, urlsplit(demo.url).port)))
            upload.request("POST", f"/w/{slug}/api/v1/projects/WEB/imports", b"--x", headers)
            waiting.register(upload.sock, selectors.EVENT_READ, upload)
        for _ in range(UPLOADS - HELD):
            [(ready, _), *_] = waiting.select(timeout=60)
            waiting.unregister(ready.fileobj)
            assert ready.data.getresponse().status == 429
        with requests.Session() as anyone:
            anyone.trust_env = False
            assert anyone.get(f"{demo.url}/livez", timeout=60).status_code == 200
        assert [api.get("projects").status_code for api in (neighbour, noisy)] == [200, 200]
        # They were answered while the uploads that had been let in were still stalled.
        assert len(waiting.get_map()) - len(waiting.select(timeout=0)) >= 8

    def fetch(_):
        with neighbour.another() as api:
            return api.get("projects").status_code

    with ThreadPoolExecutor(40) as threads:
        assert set(threads.map(fetch, range(40))) == {200}
