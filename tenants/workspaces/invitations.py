"""Invitations. Accepting one takes both its link and an account under the invited email."""

import secrets
from datetime import timedelta
from typing import Any

from django.core import signing
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from tenants.accounts import accounts, email_of
from tenants.context import enter
from tenants.errors import Refused
from tenants.lifecycle.creation import confirm_member
from tenants.mail import letter
from tenants.models import Membership, Role, Tenant
from tenants.models.removal import remove
from tenants.people import Member
from tenants.ratelimits import RateLimit
from tenants.web.gates import check_open
from tenants.web.links import absolute_site_url
from tenants.workspaces import mail
from tenants.workspaces.audit import record
from tenants.workspaces.members import MEMBERS, lock_members, open_invitations, require_authority
from tenants.workspaces.models import Invitation

LIFETIME = timedelta(days=7)
# For each sender, so that more workspaces bring no more mail.
INVITATIONS = RateLimit("invitations", 100, 3600)


def invite(emails: list[str], role: Role, *, by: Membership) -> list[Invitation]:
    """Invite those who are not members yet, or renew their invitations. All or none."""
    tenant = by.tenant
    with lock_members(tenant, by):
        require_authority(by, role, *(i.role for i in tenant.invitations.filter(email__in=emails)))
        people = [Member.of(row) for row in tenant.memberships.select_related("user")]
        present = {email.lower() for each in people for email in (each.email, each.contact)}
        emails = [email for email in emails if email not in present]
        if not emails:
            raise Refused("Everyone you named is already a member.")
        waiting = open_invitations(tenant).exclude(email__in=emails)
        MEMBERS.check(len(emails), used=len(people) + waiting.count())
        if not tenant.unlimited:
            INVITATIONS.spend(str(by.user_id), len(emails))
        for email in emails:
            record(tenant, "invitation.sent", f"Invited {email} as {role.label}", by=by.user)
        return [_renew(email, role, by) for email in emails]


def ask_for_proof(member: Membership) -> str:
    """Mail and return a link that gives this membership to the true holder of its email."""
    link = link_to(_renew(member.email, member.role, member))
    text = f"Sign in with an account under this address, and open this link to take it:\n\n{link}"
    mail.send(member.email, f"{member.tenant.name} was made for you", text)
    return link


def send_invitations(invitations: list[Invitation]) -> list[str]:
    """Return the addresses that the mail did not go to."""
    letters = [letter(each.email, f"Join {each.tenant.name}", _text(each)) for each in invitations]
    unsent = mail.send_each(letters)
    return [each.to[0] for each in (unsent if mail.reaches_people() else letters)]


@transaction.atomic
def revoke_invitation(invitation: Invitation, *, by: Membership) -> None:
    require_authority(by, invitation.role)
    remove(invitation, "This invitation")
    summary = f"Revoked the invitation of {invitation.email}"
    record(by.tenant, "invitation.revoked", summary, by=by.user)


def link_to(invitation: Invitation) -> str:
    return absolute_site_url("tenants:invitation", _signer().sign(invitation.nonce))


def find_invitation(key: str) -> Invitation | None:
    try:
        nonce = _signer().unsign(key)
    except signing.BadSignature:
        return None
    return Invitation.objects.filter(nonce=nonce, tenant__state=Tenant.State.ACTIVE).first()


def is_for(invitation: Invitation, user: Any) -> bool:
    return invitation.email == email_of(user) or accounts().has_proved(user, invitation.email)


def accept_invitation(invitation: Invitation, user: Any) -> None:
    """Raises Refused, saying why."""
    tenant = invitation.tenant
    if not is_for(invitation, user):
        raise Refused(f"This invitation is for {invitation.email}.")
    check_open(tenant)
    with enter(tenant), lock_members(tenant):
        unused = tenant.invitations.filter(nonce=invitation.nonce, expires__gt=timezone.now())
        holder = tenant.memberships.filter(email=invitation.email).first()
        if not unused or (holder and not holder.awaits_proof and holder.user_id != user.pk):
            raise Refused("This invitation is no longer valid. Ask for a new one.")
        remove(unused[0], "This invitation")
        if holder and holder.awaits_proof:
            confirm_member(holder, user)
        elif not tenant.memberships.filter(user=user).exists():
            MEMBERS.check(used=tenant.memberships.count())
            tenant.memberships.create(user=user, email=invitation.email, role=invitation.role)
            record(tenant, "member.joined", f"Joined as {invitation.get_role_display()}", by=user)


def _renew(email: str, role: int, sender: Membership) -> Invitation:
    """Create or replace an invitation. The new nonce ends any link that was sent before."""
    link = {"nonce": secrets.token_hex(12), "expires": timezone.now() + LIFETIME}
    return sender.tenant.invitations.update_or_create(
        email=email, defaults={"role": role, "sender": sender, **link}
    )[0]


def _text(invitation: Invitation) -> str:
    sender = Member.of(invitation.sender)
    context = {"invitation": invitation, "sender": sender, "link": link_to(invitation)}
    return render_to_string("tenants/invitation.txt", context)


def _signer() -> signing.Signer:
    return signing.Signer(salt="tenants.invitation", sep=".")
