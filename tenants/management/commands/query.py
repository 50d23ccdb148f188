import json
from collections.abc import Callable
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.utils.module_loading import import_string
from pydantic_core import to_jsonable_python

from storage_backends import Document
from tenants import quotas
from tenants.background.fleet import across_tenants, count_across_tenants
from tenants.background.tasks import cause_of
from tenants.errors import Refused
from tenants.events import announce
from tenants.models import Tenant
from tenants.tiers import get_tier


class Command(BaseCommand):
    help = "Ask every workspace one question, and print a line of JSON for each."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "question", help="a quota's name, or the dotted path of a document class or a function"
        )
        parser.add_argument("--tier", help="only the workspaces on this tier")
        parser.add_argument("--only", nargs="+", metavar="SLUG", help="only these workspaces")
        parser.add_argument("--parallel", type=int, default=8, help="how many to ask at a time")

    def handle(self, *args: Any, question: str, parallel: int, **options: Any) -> None:
        query, failed = _query_for(question), []
        try:
            tenants = _chosen(options["tier"], options["only"])
            if isinstance(query, type) and issubclass(query, Document):
                answers: Any = count_across_tenants(query, tenants, parallel=parallel)
            else:
                answers = across_tenants(
                    lambda: to_jsonable_python(query()), tenants, parallel=parallel
                )
            for answer in answers:
                line: dict[str, Any] = {"tenant": answer.tenant.slug}
                if answer.error:
                    failed.append(answer.tenant.slug)
                    line["error"] = cause_of(answer.error).partition("\n")[0]
                else:
                    line["value"] = answer.value
                if question not in quotas.registry:
                    # A function may read content, which a workspace's admins should know.
                    announce(answer.tenant, "operator.queried", f"An operator ran {question}")
                self.stdout.write(json.dumps(line))
        except Refused as error:
            raise CommandError(error) from error
        if failed:
            raise CommandError(f"These workspaces did not answer: {', '.join(sorted(failed))}.")


def _query_for(question: str) -> Callable[[], Any]:
    if question in quotas.declared():
        return quotas.registry[question].count
    try:
        function: Callable[[], Any] = import_string(question)
    except ImportError as error:
        known = ", ".join(sorted(quotas.registry))
        raise CommandError(f"{error}. Give a function's path, or one of: {known}.") from error
    return function


def _chosen(tier: str | None, slugs: list[str] | None) -> Any:
    tenants = Tenant.objects.filter(state=Tenant.State.ACTIVE)
    if slugs:
        tenants = Tenant.objects.filter(slug__in=slugs)
        if unknown := set(slugs) - set(tenants.values_list("slug", flat=True)):
            raise Refused(f"There is no workspace {', '.join(sorted(unknown))}.")
    return tenants.filter(route__source__tier=get_tier(tier).name) if tier else tenants
