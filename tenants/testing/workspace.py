"""A tenant as a test uses it: entered directly, or through a browser or the API in some role."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self
from unittest.mock import patch

from django.test import Client

from storage_backends.moves import mover
from tenants.context import WITH_ROUTE, Scope, active_scope, outside_any_tenant
from tenants.lifecycle.creation import create_tenant, user_for
from tenants.models import Membership, Move, Role, Tenant
from tenants.moves.actions import start_move
from tenants.testing.worker import Worker
from tenants.tokens import create_token


@dataclass
class Workspace:
    tenant: Tenant
    worker: Worker

    @classmethod
    def create(cls, slug: str, worker: Worker, **options: Any) -> Self:
        with outside_any_tenant():
            owner = user_for(f"owner@{slug}.example")
            return cls(create_tenant(slug, owner=owner, **options), worker)

    def url(self, path: str = "") -> str:
        return f"/w/{self.tenant.slug}/{path}"

    def membership(self, role: Role = Role.OWNER) -> Membership:
        """Return the member with this role, such as viewer@acme.example, adding them if new."""
        email = f"{role.name.lower()}@{self.tenant.slug}.example"
        return Membership.objects.get_or_create(
            tenant=self.tenant, user=user_for(email), email=email, defaults={"role": role}
        )[0]

    def enter(self, role: Role = Role.OWNER) -> AbstractContextManager[Tenant]:
        """Enter the workspace as a member's request would."""
        tenant = Tenant.objects.select_related(*WITH_ROUTE).get(pk=self.tenant.pk)
        return Scope(tenant, self.membership(role)).enter()

    def browser(self, role: Role = Role.OWNER) -> Client:
        client = Client()
        client.force_login(self.membership(role).user)
        return client

    def api(self, role: Role = Role.OWNER) -> Client:
        token = create_token(self.membership(role), "Test")
        return Client(headers={"Authorization": f"Bearer {token}"})

    def move(self, tier: str, *, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Move to a tier, calling `meanwhile` before each step. Return once it has succeeded."""

        def interleaved(*args: Any) -> mover.Progress:
            with outside_any_tenant():
                meanwhile()
            return step(*args)

        step = mover.step
        with outside_any_tenant():
            move = start_move(self.tenant, tier)
        with patch.object(mover, "step", interleaved):
            self.worker.run()
        move.refresh_from_db()
        assert move.phase == Move.Phase.DONE, move.problem
        if scope := active_scope():
            scope.store.refresh()
