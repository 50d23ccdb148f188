"""Who is calling, as the project's auth backends see it, and their membership."""

import re
from typing import Any

from django.contrib import auth
from django.contrib.auth.backends import BaseBackend
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.utils.crypto import constant_time_compare

from tenants.errors import Refused
from tenants.models import ApiToken, Membership
from tenants.tokens import digest_of
from tenants.web.addresses import Address
from tenants.web.handoff import handoff_of, stamp_of

# Paths in a workspace that take a token, and nothing else. Tokens open no other path.
API_PREFIX = "/api/"
READING = ("GET", "HEAD", "OPTIONS")

# One statement brings what every request needs. Each joined table costs the ORM about as much as
# a store call, so a move's target, and a token holder's profile, are read only where they matter.
_HOME = "tenant__route__source"
_MEMBERSHIPS = Membership.objects.select_related("user__tenant_profile", _HOME)
_TOKENS = ApiToken.objects.select_related("membership__user", f"membership__{_HOME}")
_PLAUSIBLE = re.compile(r"[a-z0-9.-]{1,253}")


class NotAuthenticated(Refused):
    status = 401


def is_api(request: HttpRequest) -> bool:
    return getattr(request, "workspace_path", request.path_info).startswith(API_PREFIX)


def find_membership(request: HttpRequest, address: Address) -> Membership:
    """Raises NotAuthenticated, or Http404 for an unknown workspace and a non-member alike."""
    check_plausible(address)
    find = _by_token if is_api(request) else _by_session if address.prefix else _by_handoff
    return find(request, address)


def check_plausible(address: Address) -> None:
    if not _PLAUSIBLE.fullmatch(address.value):
        raise Http404


def _by_token(request: HttpRequest, address: Address) -> Membership:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    found = _TOKENS.filter(digest=digest_of(secret.strip())) if scheme.lower() == "bearer" else []
    token = next(iter(found), None)
    if token is None or not _authenticate(request, token.membership):
        raise NotAuthenticated("Send a valid API token as `Authorization: Bearer TOKEN`.")
    if token.expired:
        raise NotAuthenticated("This API token has expired. Create another in the settings.")
    if getattr(token.membership.tenant, address.field) != address.value:
        raise Http404
    if token.read_only and request.method not in READING:
        raise PermissionDenied("This API token is read-only.")
    return token.membership


def _by_session(request: HttpRequest, address: Address) -> Membership:
    if not request.user.is_authenticated:
        raise NotAuthenticated
    if membership := _lookup(request.user.pk, address):
        return membership
    raise Http404


def _by_handoff(request: HttpRequest, address: Address) -> Membership:
    if (
        (handoff := handoff_of(request))
        and (membership := _lookup(handoff.user_id, address))
        and constant_time_compare(handoff.stamp, stamp_of(membership))
        and _authenticate(request, membership, handoff.backend)
    ):
        return membership
    raise NotAuthenticated


def _lookup(user_id: Any, address: Address) -> Membership | None:
    where = {"user": user_id, f"tenant__{address.field}": address.value}
    found = _MEMBERSHIPS.filter(**where)
    return next((each for each in found if each.user.is_active), None)


def _authenticate(request: HttpRequest, membership: Membership, backend: str = "") -> bool:
    """Set `request.user` for a caller with no session, unless a backend has locked them out.

    Where no backend signed them in, as with a token, every backend that loads users must agree.
    """
    backends = [auth.load_backend(backend)] if backend else filter(_loads, auth.get_backends())
    users = [each.get_user(membership.user_id) for each in backends]
    if None in users or not membership.user.is_active:
        return False
    user: Any = users[0] if users else membership.user

    async def auser() -> Any:
        return user

    request.user, request.auser = user, auser
    return True


def _loads(backend: object) -> bool:
    """Tell a backend that loads users from one that only grants permissions."""
    return getattr(type(backend), "get_user", BaseBackend.get_user) is not BaseBackend.get_user
