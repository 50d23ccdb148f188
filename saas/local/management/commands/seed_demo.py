from typing import Any

from allauth.account.models import EmailAddress
from django.core.management import BaseCommand, CommandError, call_command

from saas.accounts.models import User
from saas.local.logins import PASSWORD
from saas.settings.environment import DATA, DEMO
from saas.tracker.samples import add_samples
from tenants import Member, Role, Tenant, create_tenant, enter
from tenants.models import Membership
from tenants.tiers import all_tiers

ROLES = {"owner": Role.OWNER, "member": Role.MEMBER, "viewer": Role.VIEWER}


class Command(BaseCommand):
    help = "Migrate a demo's catalog, and on its first start add a workspace on each tier."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        if not DEMO:
            raise CommandError("These logins are public, so they are created only in a demo.")
        call_command("migrate", verbosity=0)
        if (DATA / "logins.txt").exists():
            return
        users = {role: _user(name) for name, role in ROLES.items()}
        _user("operator", is_staff=True, is_superuser=True)
        slugs = [_workspace(tier.name, users) for tier in all_tiers()]
        (DATA / "logins.txt").write_text(
            f"  Sign in as   {', '.join(user.email for user in users.values())}\n"
            f"  Password     {PASSWORD}\n"
            f"  Workspaces   {', '.join(slugs)}\n"
            f"  Console      /console/ as operator@example.com\n"
        )


def _user(name: str, **flags: bool) -> User:
    email = f"{name}@example.com"
    user = User.objects.filter(email=email).first() or User.objects.create_user(
        email, PASSWORD, name=f"Demo {name.capitalize()}", **flags
    )
    EmailAddress.objects.get_or_create(user=user, email=email, verified=True, primary=True)
    return user


def _workspace(tier: str, users: dict[Role, User]) -> str:
    slug = f"demo-{tier}"
    if not Tenant.objects.filter(slug=slug).exists():
        name = f"{tier.capitalize()} demo"
        tenant = create_tenant(slug, name=name, tier=tier, owner=users[Role.OWNER])
        rows = [
            Membership.objects.get_or_create(tenant=tenant, user=user, role=role, email=user.email)
            for role, user in users.items()
        ]
        with enter(tenant):
            add_samples([Member.of(row) for row, _ in rows if row.role >= Role.MEMBER])
    return slug
