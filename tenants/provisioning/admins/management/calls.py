"""Management calls that never wait, and whose failures say whether to try again."""

import os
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

# A conflict mostly means that another change to the account is under way. These do not.
_PERMANENT = ("AlreadyTaken", "Quota", "LimitExceeded", "ScopeLocked", "Registration", "Disabled")
_TRANSIENT = {408, 409, 412, 423, 429, 449}
_TRANSIENT_CODES = {"Conflict", "PreconditionFailed", "Locked", "TooManyRequests", "RequestTimeout"}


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


def await_operation(url: str) -> None:
    """Look once at an operation. Raises NotYet while it runs, and Refused if it failed."""
    # The URL comes from the catalog, and the token must go to no other host.
    url = urlunsplit((*urlsplit(Azure.get().management_url)[:2], *urlsplit(url)[2:]))
    try:
        reply = call(client(StorageManagementClient).send_request, HttpRequest("GET", url))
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
        transient = reply.status_code in _TRANSIENT or reply.status_code >= 500
        if not transient or any(word in code for word in _PERMANENT):
            raise Refused(problem) from error
        after = reply.headers.get("Retry-After", "")
        raise NotYet(problem, after=int(after) if after.isdigit() else 0) from error


def _error(reply: Any) -> tuple[str, str]:
    try:
        body = reply.json()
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
