"""Session handoff: signing in to a workspace that has a host of its own.

Passwords and the site's session stay on the site, since a custom domain's owner could point it
anywhere. The site vouches for a member with a short-lived code, and the workspace's host turns
that into a cookie that opens this one workspace.
"""

import secrets
from base64 import urlsafe_b64encode
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlencode

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, user_logged_out
from django.contrib.auth.decorators import login_required
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.dispatch import receiver
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import get_script_prefix
from django.utils.crypto import salted_hmac
from django.utils.encoding import escape_uri_path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from tenants.accounts import profile_of
from tenants.models import Membership, Profile, Tenant
from tenants.web.addresses import Address, is_enabled, root_of, site_root
from tenants.web.urlconf import SITE_PREFIX

# The middleware serves both, so that a project has no URL to include.
VOUCH_PATH, ARRIVAL_PATH = "/.vouch", "/.arrive"
# Browsers hold cookies under these names, which also salt their signatures.
COOKIE, STATE_COOKIE = "workspace_visit", "workspace_visit_state"
CODE_SECONDS = 60


class Handoff(NamedTuple):
    user_id: str
    stamp: str
    # The auth backend that signed the member in, if the session names one.
    backend: str = ""
    # The key of the site's session, encrypted, since the host's owner can read this cookie.
    session: str = ""


def depart(request: HttpRequest, address: Address) -> HttpResponse:
    """On the workspace's host: send a stranger to the site."""
    _check_proved(address)
    # Ties the code to this browser, so that one from a log or from someone else is useless.
    state = request.COOKIES.get(STATE_COOKIE) or secrets.token_urlsafe(16)
    url = f"{site_root()}{VOUCH_PATH[1:]}"
    query = urlencode(
        {
            "kind": address.kind,
            "name": address.value,
            "state": state,
            "next": request.get_full_path(),
        }
    )
    return _with_cookie(HttpResponseRedirect(f"{url}?{query}"), STATE_COOKIE, state)


def to_site(request: HttpRequest, address: Address) -> HttpResponse:
    """On the workspace's host: follow a link that reverse() made to one of the site's pages."""
    _check_proved(address)
    path = escape_uri_path(request.path_info.removeprefix(f"/{SITE_PREFIX}"))
    query = request.META.get("QUERY_STRING")
    return HttpResponseRedirect(site_root() + path + (f"?{query}" if query else ""))


@never_cache
@login_required
def vouch(request: HttpRequest) -> HttpResponse:
    """On the site: send a member back with a code. The catalog says where to, never the query."""
    kind, value = request.GET.get("kind", ""), request.GET.get("name", "")
    names_a_host = value and "\0" not in value and kind != "path" and is_enabled(kind)
    if not (names_a_host and request.user.is_active):
        raise Http404
    membership = get_object_or_404(
        Membership, user=request.user, **{f"tenant__{Address(kind, value).field}": value}
    )
    handoff = Handoff(
        str(membership.user_id),
        stamp_of(membership),
        request.session.get(BACKEND_SESSION_KEY, ""),
        _cipher().encrypt((request.session.session_key or "").encode()).decode(),
    )
    code = signing.dumps(handoff, salt=_code_salt(request.GET.get("state", "")))
    query = urlencode({"code": code, "next": request.GET.get("next", "")})
    return HttpResponseRedirect(f"{root_of(membership.tenant, kind)}{ARRIVAL_PATH[1:]}?{query}")


def arrive(request: HttpRequest) -> HttpResponse:
    """On the workspace's host: exchange the code for a cookie."""
    try:
        salt = _code_salt(request.COOKIES[STATE_COOKIE])
        handoff = signing.loads(request.GET.get("code", ""), salt=salt, max_age=CODE_SECONDS)
    except (KeyError, signing.BadSignature):
        raise PermissionDenied("This sign-in link has expired. Open the workspace again.") from None
    path = request.GET.get("next", "")
    is_local = url_has_allowed_host_and_scheme(path, None)
    response = HttpResponseRedirect(path if is_local else get_script_prefix())
    return _with_cookie(response, COOKIE, signing.dumps(handoff, salt=COOKIE))


def handoff_of(request: HttpRequest) -> Handoff | None:
    cookie = request.COOKIES.get(COOKIE, "")
    try:
        handoff = Handoff(*signing.loads(cookie, salt=COOKIE, max_age=settings.SESSION_COOKIE_AGE))
    except signing.BadSignature:
        return None
    return handoff if handoff.backend in ("", *settings.AUTHENTICATION_BACKENDS) else None


@receiver(user_logged_out)
def end_handoffs(request: HttpRequest | None, user: Any, **kwargs: Any) -> None:
    """Sign a user out of every workspace's host, and of the site, which would vouch again."""
    if user is not None:
        Profile.objects.get_or_create(user=user)
        Profile.objects.filter(user=user).update(sign_outs=F("sign_outs") + 1)
    if request and (handoff := handoff_of(request)):
        with suppress(InvalidToken):
            key = _cipher().decrypt(handoff.session).decode()
            import_module(settings.SESSION_ENGINE).SessionStore(key).flush()


def stamp_of(membership: Membership) -> str:
    """Return what a handoff must match. A sign-out, password or new membership changes it."""
    user: Any = membership.user
    facts = f"{membership.pk}:{profile_of(user).sign_outs}:{user.get_session_auth_hash()}"
    return salted_hmac(COOKIE, facts, algorithm="sha256").hexdigest()


def _check_proved(address: Address) -> None:
    if address.kind == "domain":
        get_object_or_404(Tenant, domain=address.value)


def _cipher() -> Fernet:
    key = salted_hmac(f"{COOKIE}:session", "", algorithm="sha256")
    return Fernet(urlsafe_b64encode(key.digest()))


def _code_salt(state: str) -> str:
    return f"{STATE_COOKIE}:{state}"


def _with_cookie(response: HttpResponse, name: str, value: str) -> HttpResponse:
    response.set_cookie(
        name,
        value,
        max_age=settings.SESSION_COOKIE_AGE,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    response["Cache-Control"] = "no-store"
    return response
