"""Custom domains. One serves a workspace only while a TXT record proves whose it is."""

import secrets
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import DomainNameValidator
from django.db import transaction
from django.db.models import Q

from tenants.background import for_each_tenant
from tenants.conf import Section
from tenants.context import current_tenant
from tenants.errors import Refused
from tenants.models import Tenant
from tenants.models.removal import remove
from tenants.web.addresses import site_host
from tenants.workspaces.audit import record
from tenants.workspaces.mail import tell_owners
from tenants.workspaces.models import DomainClaim


class DomainSettings(Section):
    # The IP and port of the DNS server to ask for proofs. By default, the system's.
    dns_server: tuple[str, int] | None = None


def claim_domain(tenant: Tenant, name: str, *, by: Any) -> None:
    """Start proving a domain, in place of any other. Raises Refused, saying why."""
    name = _normalise(name)
    if not DomainClaim.objects.filter(tenant=tenant, name=name).exists():
        with transaction.atomic():
            remove_domain(tenant, by=by)
            proof = f"freehold-{secrets.token_hex(16)}"
            DomainClaim.objects.create(tenant=tenant, name=name, proof=proof)


def verify_domain(claim: DomainClaim, *, by: Any) -> None:
    """Put a domain to use if DNS holds its proof. Raises Refused, saying why."""
    if not _is_proved(claim):
        raise Refused(
            f"{claim.record_name} has no TXT record with this value yet. "
            "A change to DNS can take an hour to spread."
        )
    with transaction.atomic():
        for earlier in Tenant.objects.filter(domain=claim.name).exclude(pk=claim.tenant_id):
            _withdraw(earlier, "another workspace has proved that it owns it")
        Tenant.objects.filter(pk=claim.tenant_id).update(domain=claim.name)
        record(claim.tenant, "workspace.domain_proved", f"Proved the domain {claim.name}", by=by)


def remove_domain(tenant: Tenant, *, by: Any) -> None:
    for claim in DomainClaim.objects.filter(tenant=tenant):
        remove(claim, "This domain")
    if Tenant.objects.filter(pk=tenant.pk).exclude(domain="").update(domain=""):
        record(tenant, "workspace.domain_removed", f"Removed the domain {tenant.domain}", by=by)
    tenant.domain = ""


def recheck_domain(tenant: Tenant) -> None:
    """Stop sending members to a domain that may have changed hands."""
    # The domain may have been removed while a retry of this check was queued.
    if tenant.domain and not _is_proved(tenant.domain_claim):
        _withdraw(tenant, "its TXT record is gone")


def _normalise(name: str) -> str:
    try:
        name = name.strip().removesuffix(".").encode("idna").decode().lower()
        DomainNameValidator(accept_idna=False)(name)
    except (UnicodeError, ValidationError):
        raise Refused("Enter a domain name alone, such as work.example.com.") from None
    if len(name) > 240:
        raise Refused("This domain name is too long to hold the proof's record.")
    if f".{name}".endswith(f".{site_host()}"):
        raise Refused(f"{name} belongs to this site. Enter a domain of your own.")
    return name


def _is_proved(claim: DomainClaim) -> bool:
    # dnspython is slow to import, and only custom domains need it.
    import dns.exception
    import dns.resolver

    server = DomainSettings.get().dns_server
    try:
        resolver = dns.resolver.Resolver(configure=server is None)
        if server:
            resolver.nameservers, resolver.port = [server[0]], server[1]
        answer = resolver.resolve(f"{claim.record_name}.", "TXT", lifetime=5)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return False
    except dns.exception.DNSException as error:
        raise Refused(f"DNS gave no answer for {claim.name}. Try again shortly.") from error
    return any(b"".join(text.strings) == claim.proof.encode() for text in answer)


def _withdraw(tenant: Tenant, reason: str) -> None:
    Tenant.objects.filter(pk=tenant.pk).update(domain="")
    summary = f"Stopped using the domain {tenant.domain}, because {reason}"
    record(tenant, "workspace.domain_withdrawn", summary)
    tell_owners(tenant, "its domain is no longer used", f"{summary}.")


@for_each_tenant(24 * 3600, where=lambda: ~Q(domain=""))
def recheck_domains() -> None:
    recheck_domain(current_tenant())
