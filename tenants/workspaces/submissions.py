"""A form that is sent twice, by a double click or a reload, takes effect once.

Django masks the CSRF token anew for each page, so a request with the same token, address and
fields is a repeat. It waits for the first, and is given the first's response.
"""

import base64
import json
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from cryptography.fernet import Fernet
from django.contrib import messages
from django.core.exceptions import SuspiciousOperation
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from storage_backends.files.names import digest_of
from tenants.background.schedule import periodic
from tenants.errors import Refused
from tenants.web.failures import CATALOG_DOWN, failure_response
from tenants.workspaces.models import Submission

# How long a request that has not ended, perhaps because its process died, holds its repeats back.
LEASE = timedelta(minutes=5)
# A browser resends a form that redirected only if it missed the response. A page can be reloaded.
REDIRECT_LIFETIME, PAGE_LIFETIME = timedelta(hours=1), timedelta(days=1)
# Seconds that a repeat waits for the first request, and between its looks.
TIMEOUT, POLL = 25, 0.05

Response = TypeVar("Response", bound=HttpResponse)


class StillRunning(Refused):
    status = 503


def succeeded(response: Response) -> Response:
    """Mark a page as a form's success. A redirect needs no mark."""
    vars(response)["form_succeeded"] = True
    return response


class SubmitOnceMiddleware:
    """List it before SessionMiddleware, so that a repeated sign-in gets the session's cookie."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        # What the view did must not be reported as a failure.
        with suppress(*CATALOG_DOWN, StillRunning, SuspiciousOperation):
            if form := vars(request).get("claimed_form"):
                form.settle(response)
            elif _was_turned_away(request, response) and (form := SentForm.of(request)):
                return form.first_response() or response
        return response

    def process_view(self, request: HttpRequest, view: Any, *args: Any) -> HttpResponse | None:
        """Run here, so that a repeat waits within its workspace's share of the threads."""
        if getattr(view, "csrf_exempt", False) or not (form := SentForm.of(request)):
            return None
        try:
            while not form.claim():
                if response := form.first_response():
                    return response
        except (StillRunning, *CATALOG_DOWN) as error:
            return failure_response(request, error)
        vars(request)["claimed_form"] = form
        return None


class SentForm:
    """A request's row in the catalog. Only the same request can find the row or decrypt it."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        files = [
            (field, file.name, _digest_of(file))
            for field, files in request.FILES.lists()
            for file in files
        ]
        sent = json.dumps([request.build_absolute_uri(), list(request.POST.lists()), files])
        self.digest = _derive("digest", sent).hex()
        self.cipher = Fernet(base64.urlsafe_b64encode(_derive("key", sent)))
        self.browser = _derive("browser", request.META.get("CSRF_COOKIE", "")).hex()
        self.row = Submission.objects.filter(pk=self.digest)

    @classmethod
    def of(cls, request: HttpRequest) -> "SentForm | None":
        is_form = request.method == "POST" and request.POST.get("csrfmiddlewaretoken")
        return cls(request) if is_form else None

    def claim(self) -> bool:
        """Say whether this request is the first."""
        now = timezone.now()
        with suppress(IntegrityError), transaction.atomic():
            Submission.objects.create(pk=self.digest, browser=self.browser, expires=now + LEASE)
            return True
        self.row.filter(expires__lt=now).delete()
        return False

    def settle(self, response: HttpResponseBase) -> None:
        """Keep a success for the repeats. After anything else, the form may be sent again."""
        redirects = isinstance(response, HttpResponseRedirect)
        is_success = redirects or hasattr(response, "form_succeeded")
        if not (is_success and isinstance(response, HttpResponse)) or _reports_error(self.request):
            self.row.delete()
            return
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        parts = [response.status_code, dict(response.headers), cookies, response.text]
        sealed = self.cipher.encrypt(zlib.compress(json.dumps(parts).encode())).decode()
        expires = timezone.now() + (REDIRECT_LIFETIME if redirects else PAGE_LIFETIME)
        with transaction.atomic():
            # Whoever deletes, restores, goes back and deletes again means it.
            Submission.objects.filter(browser=self.browser, redirects=True).delete()
            self.row.update(response=sealed, redirects=redirects, expires=expires)

    def first_response(self) -> HttpResponse | None:
        """Wait for the first request. Return None if there was none, or it did not succeed."""
        deadline = time.monotonic() + TIMEOUT
        while (first := self.row.filter(expires__gte=timezone.now()).first()) and first.running:
            if time.monotonic() > deadline:
                raise StillRunning("This form was already sent, and is still being worked on.")
            time.sleep(POLL)
        if first is None:
            return None
        parts = json.loads(zlib.decompress(self.cipher.decrypt(first.response)))
        status, headers, cookies, text = parts
        if first.browser != self.browser:
            # Signing in changed the CSRF cookie, or this is another browser: it gets no secret.
            return HttpResponseRedirect(headers.get("Location", self.request.get_full_path()))
        if first.redirects:
            location = headers.pop("Location")
            response: HttpResponse = HttpResponseRedirect(location, status=status, headers=headers)
        else:
            response = HttpResponse(text, status=status, headers=headers)
        for cookie in cookies:
            response.cookies.load(cookie)
        return response


@periodic(60)
def forget_submissions() -> None:
    Submission.objects.filter(expires__lt=timezone.now()).delete()


def _was_turned_away(request: HttpRequest, response: HttpResponseBase) -> bool:
    """A member who has just left gets 404 before any view. Uploads stay unread."""
    is_plain = request.content_type == "application/x-www-form-urlencoded"
    return is_plain and response.status_code == 404 and request.resolver_match is None


def _reports_error(request: HttpRequest) -> bool:
    """Say whether the view ended with an error message. They have all been stored by now."""
    storage = messages.get_messages(request)
    added = list(storage)[-1:] if getattr(storage, "added_new", False) else []
    return any(message.level >= messages.ERROR for message in added)


def _digest_of(file: Any) -> str:
    digest = digest_of(file)
    file.seek(0)  # The view has yet to read it.
    return digest


def _derive(purpose: str, text: str) -> bytes:
    return salted_hmac(f"tenants.submissions.{purpose}", text, algorithm="sha256").digest()
