"""Workspace tokens for Django REST framework, which is optional."""

from typing import Any

from rest_framework.authentication import BaseAuthentication

from tenants.context import active_scope
from tenants.web.access import is_api


class TokenAuthentication(BaseAuthentication):
    """Gives the user whose token the middleware has accepted, under a workspace's api/."""

    def authenticate(self, request: Any) -> tuple[Any, Any] | None:
        scope = active_scope()
        if scope and scope.membership and scope.request and is_api(scope.request):
            return scope.request.user, scope.membership
        return None

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"
