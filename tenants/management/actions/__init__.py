"""The actions of `manage.py tenant`. Each module here adds its own through `add_actions`."""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.core.management.base import OutputWrapper

from tenants.errors import Refused
from tenants.models import Tenant

Options = dict[str, Any]


def add_action(
    actions: Any, name: str, run: Callable[[OutputWrapper, Options], None], *, slug: bool = True
) -> ArgumentParser:
    """Add an action whose help is its function's docstring."""
    parser: ArgumentParser = actions.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    if slug:
        parser.add_argument("slug", help="the workspace's address")
    return parser


def tenant_of(options: Options) -> Tenant:
    tenant = Tenant.objects.filter(slug=options["slug"]).first()
    if tenant is None:
        raise Refused(f"There is no workspace {options['slug']!r}. `tenant list` shows them all.")
    return tenant
