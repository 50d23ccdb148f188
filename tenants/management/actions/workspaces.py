"""tenant create, confirm, list, show, culprits and token."""

import json
from typing import Any, cast

from django.contrib.auth import get_user_model
from django.core.management.base import OutputWrapper

from tenants.culprits import culprits_of
from tenants.errors import Refused
from tenants.lifecycle.creation import confirm_member, create_tenant
from tenants.lifecycle.erasure import what_blocks_deletion
from tenants.management.actions import Options, add_action, tenant_of
from tenants.models import Tenant
from tenants.signals import proof_needed, tenant_described
from tenants.tokens import create_token
from tenants.web.links import workspace_url


def add_actions(actions: Any) -> None:
    parser = add_action(actions, "create", create)
    parser.add_argument("--owner", required=True, metavar="EMAIL")
    parser.add_argument("--name", default="")
    parser.add_argument("--tier")
    parser.add_argument("--region", default="")
    parser.add_argument("--key-uri", default="", help="a Key Vault key, where the tier takes one")
    parser.add_argument("--no-limits", action="store_true", help="lift rate limits and quotas")
    add_action(actions, "confirm", confirm).add_argument("--user", required=True, metavar="NAME")
    add_action(actions, "list", list_all, slug=False)
    add_action(actions, "show", show).add_argument("--json", action="store_true")
    add_action(actions, "culprits", culprits)
    add_action(actions, "token", token).add_argument("--user", required=True, metavar="EMAIL")


def create(out: OutputWrapper, options: Options) -> None:
    """Create a workspace, and its owner if new."""
    tenant = create_tenant(
        options["slug"],
        owner=options["owner"],
        name=options["name"],
        tier=options["tier"],
        region=options["region"],
        key_uri=options["key_uri"],
        unlimited=options["no_limits"],
    )
    out.write(f"Created {workspace_url(tenant=tenant)}")
    explain_proof(out, tenant)


def explain_proof(out: OutputWrapper, tenant: Tenant) -> None:
    """Show the way in, if the owner's address is one that an account has only claimed."""
    for owner in tenant.memberships.filter(awaits_proof=True):
        links = [link for _, link in proof_needed.send(None, membership=owner) if link]
        other_way = f", or pass this link to the owner alone:\n{links[0]}" if links else "."
        out.write(
            f"The account {owner.user.get_username()!r} has not confirmed {owner.email}, so the "
            f"workspace stays shut. Vouch for an account with `tenant confirm {tenant.slug} "
            f"--user NAME`{other_way}"
        )


def confirm(out: OutputWrapper, options: Options) -> None:
    """Vouch that an account holds the address for which a workspace was made, and let it in."""
    tenant, model = tenant_of(options), get_user_model()
    user = model._default_manager.filter(**{model.USERNAME_FIELD: options["user"]}).first()
    if user is None:
        raise Refused(f"No account is named {options['user']!r}.")
    if (owner := tenant.memberships.filter(awaits_proof=True).first()) is None:
        raise Refused(f"{tenant.slug} is waiting for no address to be confirmed.")
    confirm_member(owner, user)
    out.write(f"{options['user']} now owns {tenant.slug}.")


def list_all(out: OutputWrapper, options: Options) -> None:
    """List every workspace with its state and tier."""
    tenants = Tenant.objects.order_by("slug").select_related("route__source")
    for tenant in tenants.iterator():
        home = tenant.route.source if hasattr(tenant, "route") else None
        tier, isolation = (home.tier, home.isolation) if home else ("-", "-")
        out.write(f"{tenant.slug:<40} {tenant.status:<16} {tier:<8} {isolation}")


def show(out: OutputWrapper, options: Options) -> None:
    """Show a workspace's tier, placement and latest move."""
    tenant = tenant_of(options)
    # Read before the route, so that `moving` is never false beside the tier that was left.
    move = tenant.moves.first()
    route = getattr(tenant, "route", None)
    placement = route.source if route else tenant.placements.earliest("created")
    facts: dict[str, Any] = {
        "slug": tenant.slug,
        "name": tenant.name,
        "state": tenant.status,
        "deletion_blocker": what_blocks_deletion(tenant) or None,
        "tier": placement.tier,
        "engine": placement.engine,
        "isolation": placement.isolation,
        "placement": placement.id,
        "account": placement.account,
        "region": placement.region,
        "moving": move is not None and move.ended is None,
        "phase": move.phase if move else None,
        "copied": move.copied if move else 0,
    }
    for _, described in tenant_described.send(None, tenant=tenant):
        facts |= cast(dict[str, Any], described)
    lines = (f"{name:<16} {value}" for name, value in facts.items())
    out.write(json.dumps(facts) if options["json"] else "\n".join(lines))


def culprits(out: OutputWrapper, options: Options) -> None:
    """Name the records that failed a workspace's move, or that block its backfill."""
    found = culprits_of(tenant_of(options))
    lines = (f"{each.found:%Y-%m-%d %H:%M} UTC  {each.work}  {each.text}" for each in found)
    out.write("\n".join(lines) or "No record has stopped a move or a backfill.")


def token(out: OutputWrapper, options: Options) -> None:
    """Print a new API token for a member."""
    tenant = tenant_of(options)
    membership = tenant.memberships.filter(email=options["user"].lower()).first()
    if membership is None:
        raise Refused(f"{options['user']} is not a member of {tenant.slug}.")
    out.write(create_token(membership, "Command line"))
