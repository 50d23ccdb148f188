"""Management calls that never wait, and whose failures say whether to try again."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit, urlunsplit

from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError
from azure.core.rest import HttpRequest
from azure.mgmt.storage import StorageManagementClient

from storage_backends.transport import transport_for
from tenants.background.tasks import may_manage
from tenants.errors import NotYet, Refused
from tenants.stores.conf import Azure
from tenants.stores.identity import credential

T = TypeVar("T")

_TRANSIENT = {408, 412, 423, 429, 449}
# The conflicts that pass. Any other, such as a full quota or a name that is taken, needs a person.
_PASSING_CONFLICT = re.compile(
    r"^$|Conflict|InProgress|Concurrent|Being|Busy|NotProvisioned|^(Container|Table)(Already|Oper)"
)
_TRANSIENT_CODES = {"Conflict", "PreconditionFailed", "Locked", "TooManyRequests", "RequestTimeout"}
# The longest that fetch() waits for a result, in seconds.
RESULT_TIMEOUT = 30


def client(kind: type[T]) -> T:
    """Return this process's client of a management SDK."""
    if not may_manage():
        raise RuntimeError("Only a ManagementTask may make management calls.")
    return cast(T, _client(cast(type, kind), Azure.get()))


def resource_id(path: str) -> str:
    conf = Azure.get()
    return (
        f"/subscriptions/{conf.subscription}/resourceGroups/{conf.resource_group}/providers/{path}"
    )


def call(operation: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Make a call that finishes at once. Raises NotYet or Refused."""
    with _translated():
        return operation(*arguments, **options)


def find(get: Callable[..., T], *arguments: Any) -> T | None:
    """Read a resource, or return None if it or its parent is not there."""
    with _translated():
        try:
            return get(*arguments)
        except HttpResponseError as error:
            # A mistyped group must not pass for an account that has been deleted.
            if error.status_code != 404 or _error(error.response)[0].startswith(
                ("ResourceGroup", "Subscription")
            ):
                raise
            return None


def start(begin: Callable[..., Any], *arguments: Any) -> None:
    """Begin a long-running operation. Raises NotYet, naming it, unless it is over already.

    The SDK's poller would hold a thread for minutes, and die with the worker.
    """
    replies: list[Any] = []
    call(begin, *arguments, polling=False, raw_response_hook=replies.append)
    headers = replies[-1].http_response.headers
    if operation := headers.get("Azure-AsyncOperation") or headers.get("Location"):
        raise NotYet(operation=operation)


def post(path: str, body: dict[str, Any], **options: Any) -> Any:
    """Call an action that no stable SDK has, and return the reply. It suits start()."""
    options.pop("polling", None)
    reply = _send("POST", path, body, **options)
    call(reply.raise_for_status)
    return reply


def fetch(path: str, body: dict[str, Any]) -> Any:
    """Return the result of a read that Azure runs as an operation. Only this call waits."""
    reply, deadline = post(path, body), time.monotonic() + RESULT_TIMEOUT
    location = reply.headers.get("Location", "")
    while reply.status_code == 202:
        if time.monotonic() > deadline:
            raise NotYet("Azure is slow to answer.")
        time.sleep(min(1, Azure.get().poll_seconds))
        reply = _send("GET", location)
        call(reply.raise_for_status)
    return reply.json()


def await_operation(url: str) -> None:
    """Look once at an operation. Raises NotYet while it runs, and Refused if it failed."""
    try:
        reply = _send("GET", url)
        if reply.status_code == 404:
            # Forgotten by now. Reading the resource will tell how it ended.
            return
        call(reply.raise_for_status)
    except NotYet as wait:
        wait.operation = url
        raise
    status = reply.json().get("status", "Succeeded") if reply.content else "Succeeded"
    if status in ("Failed", "Canceled"):
        code, message = _error(reply)
        problem = f"Azure reported {code or status}: {message}"
        raise NotYet(problem) if code in _TRANSIENT_CODES else Refused(problem)
    if reply.status_code == 202 or status != "Succeeded":
        raise NotYet(operation=url)


def _send(method: str, url: str, body: object = None, **options: Any) -> Any:
    # The URL may come from the catalog, and the token must go to no other host.
    url = urlunsplit((*urlsplit(Azure.get().management_url)[:2], *urlsplit(url)[2:]))
    request = HttpRequest(method, url, json=body)
    return call(client(StorageManagementClient).send_request, request, **options)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except AzureError as error:
        reply: Any = getattr(error, "response", None)
        if reply is None:
            what = "give a token" if isinstance(error, ClientAuthenticationError) else "answer"
            raise NotYet(f"Azure did not {what}: {error}") from error
        code, message = _error(reply)
        problem = f"Azure answered {reply.status_code} {code}: {message}"
        status = reply.status_code
        passing = status == 409 and _PASSING_CONFLICT.search(code)
        if not (passing or status in _TRANSIENT or status >= 500):
            raise Refused(problem) from error
        after = reply.headers.get("Retry-After", "")
        raise NotYet(problem, after=int(after) if after.isdigit() else 0) from error


def _error(reply: Any) -> tuple[str, str]:
    try:
        # The older SDKs' replies have no json().
        body = json.loads(reply.text())
    except ValueError:
        return "", ""
    # Cosmos DB leaves out the wrapper that other providers use, and appends a stack of details.
    error = body.get("error") or body
    return error.get("code", ""), error.get("message", "").partition("\r\nActivityId")[0][:500]


@cache
def _client(kind: type, conf: Azure) -> object:
    url = conf.management_url
    transport = transport_for(url, read_timeout=30, ca_file=conf.ca_file, metered_as="management")
    # The job is run again instead, which holds no worker.
    return kind(credential(), conf.subscription, base_url=url, transport=transport, retry_total=0)


os.register_at_fork(after_in_child=_client.cache_clear)
