"""Why a member's request may be kept out of their own workspace."""

from django.http import Http404, HttpRequest
from django.template.defaultfilters import filesizeformat

from tenants.accounts import accounts, profile_of
from tenants.conf import Section
from tenants.errors import Refused
from tenants.models import Membership, Tenant
from tenants.web.access import is_api


class GateSettings(Section):
    # The most bytes in a request's body.
    largest_request: int = 101 * 2**20


class RequestTooLarge(Refused):
    status = 413


class KeptOut(Refused):
    """A refusal with a page of its own, which shows the way in."""

    status = 403

    def __init__(self, message: str, template: str, tenant: Tenant) -> None:
        super().__init__(message)
        self.template = f"tenants/gates/{template}.html"
        self.tenant = tenant


class NotReady(KeptOut):
    status = 503


def check_size(request: HttpRequest) -> None:
    """Check Content-Length, since Django would write the whole body to disk before any view ran."""
    most = GateSettings.get().largest_request
    if body_length(request) > most:
        raise RequestTooLarge(f"This is too large. A request may hold {filesizeformat(most)}.")


def body_length(request: HttpRequest) -> int:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return int(length.lstrip("0")[:20] or 0) if length.isdecimal() else 0


def check_entry(request: HttpRequest, membership: Membership) -> None:
    """Raise unless this member may enter the workspace at all."""
    tenant = membership.tenant
    if tenant.state == Tenant.State.DELETING:
        raise Http404
    # Only the operator can have made a token for a member who awaits proof.
    if membership.awaits_proof and not is_api(request):
        if not accounts().has_proved(membership.user, membership.email):
            message = f"This workspace was made for {membership.email}. Confirm that it is yours."
            raise KeptOut(message, "proof", tenant)
        Membership.objects.filter(pk=membership.pk).update(awaits_proof=False)
    if tenant.requires_second_factor and not profile_of(membership.user).has_second_factor:
        message = "This workspace requires two-factor login. Turn it on for your account."
        raise KeptOut(message, "second_factor", tenant)
    if tenant.state != Tenant.State.ACTIVE:
        doing = "prepared" if tenant.state == Tenant.State.PREPARING else "restored"
        raise NotReady(f"This workspace is being {doing}.", "waiting", tenant)


def check_open(tenant: Tenant) -> None:
    """Raise for a workspace that is closed to all but the views declared `when_closed`."""
    if tenant.suspended:
        message = f"This workspace is suspended. {tenant.suspension_reason}".strip()
        raise KeptOut(message, "closed", tenant)
    if tenant.delete_after:
        message = "This workspace is about to be deleted. An owner can still cancel that."
        raise KeptOut(message, "closed", tenant)
