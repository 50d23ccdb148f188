"""Members and invitations."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from tenants.accounts import profile_of
from tenants.models import Membership, Role
from tenants.people import Member, current_membership
from tenants.web.links import site_url
from tenants.web.permissions import requires
from tenants.workspaces import invitations
from tenants.workspaces.members import (
    MEMBERS,
    address_of,
    change_role,
    open_invitations,
    remove_member,
    require_authority,
    transfer_ownership,
)
from tenants.workspaces.models import Invitation
from tenants.workspaces.pages.forms import form_for, outcome, refusal_in

MOST_AT_ONCE = 50


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=Role.choices, coerce=lambda value: Role(int(value)), initial=Role.MEMBER
    )

    def roles(self) -> list[tuple[Role, bool]]:
        """Return each role that the caller may give, and whether it is the chosen one."""
        chosen, most = str(self["role"].value()), current_membership().role
        return [(role, str(role.value) == chosen) for role in Role if role <= most]


class InviteForm(RoleForm):
    emails = forms.CharField(
        label="Email addresses",
        max_length=20_000,
        widget=forms.Textarea({"rows": 2}),
        help_text="Separate them with commas, spaces or new lines.",
    )

    def clean_emails(self) -> list[str]:
        # A mail program copies `"Last, First" <email>`; a spreadsheet, emails bare or in quotes.
        text = re.sub(r'"([^"\n]*)"([ \t]*<)?', _unquote, self.cleaned_data["emails"].lower())
        text = re.sub(r"(?<![^,;>\n])[^,;<>@\n]*(?=<)", " ", text)
        words = re.findall(r"[^\s,;<>“”]+", text)
        emails = list(dict.fromkeys(re.sub(r"^['‘](.*)['’]$", r"\1", word) for word in words))
        if not 0 < len(emails) <= MOST_AT_ONCE:
            raise forms.ValidationError(f"Enter from 1 to {MOST_AT_ONCE} addresses at a time.")
        for email in emails:
            try:
                Invitation._meta.get_field("email").run_validators(email)
            except forms.ValidationError:
                raise forms.ValidationError(f"{email} is not an email address.") from None
        return emails


def _unquote(match: re.Match[str]) -> str:
    """Drop a name in quotes, and keep an address."""
    quoted, bracket = match.groups()
    return bracket or (f" {quoted} " if "@" in quoted else " ")


@requires(Role.VIEWER, write=Role.ADMIN)
def members(request: HttpRequest) -> HttpResponse:
    me = current_membership()
    form = form_for(request, InviteForm)
    if form.is_valid():
        with refusal_in(form, "emails"):
            _invite(request, form.cleaned_data["emails"], form.cleaned_data["role"])
            return redirect("workspace:members")
    rows = me.tenant.memberships.select_related("user__tenant_profile")
    people = [(row, Member.of(row), profile_of(row.user)) for row in rows]
    context: dict[str, Any] = {
        "me": me,
        "people": sorted(people, key=lambda each: (-each[1].role, each[1].name.casefold())),
        "limit": MEMBERS.limit(),
        "invited": open_invitations(me.tenant).count(),
    }
    if me.role >= Role.ADMIN:
        # A link is as good as the role it gives, so an admin is not shown an owner's.
        mine = me.tenant.invitations.filter(role__lte=me.role).order_by("email")
        context |= {"form": form, "invitations": [(i, invitations.link_to(i)) for i in mine]}
    return render(request, "tenants/settings/members.html", context)


@requires(Role.ADMIN)
def member(request: HttpRequest, pk: int) -> HttpResponse:
    me, row = current_membership(), _member(pk)
    require_authority(me, row.role)
    person = Member.of(row)
    form = form_for(request, RoleForm, initial={"role": row.role})
    if form.is_valid():
        with refusal_in(form):
            _report_revoked(request, change_role(row, role := form.cleaned_data["role"], by=me))
            messages.success(request, f"{person.name} now has the {role.label} role.")
            return redirect("workspace:members")
    context = {"me": me, "row": row, "person": person, "form": form, "Role": Role.__members__}
    return render(request, "tenants/settings/member.html", context)


@requires(Role.ADMIN)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    row = _member(pk)
    if row == current_membership():
        return leave(request)
    with outcome(request, f"{address_of(row)} no longer has access."):
        _report_revoked(request, remove_member(row, by=current_membership()))
    return redirect("workspace:members")


@requires(Role.OWNER)
@require_POST
def transfer(request: HttpRequest, pk: int) -> HttpResponse:
    row = _member(pk)
    with outcome(request, f"{address_of(row)} is now an owner, and you are an admin."):
        _report_revoked(request, transfer_ownership(row, by=current_membership()))
    return redirect("workspace:members")


@requires(Role.VIEWER, when_closed=True)
@require_POST
def leave(request: HttpRequest) -> HttpResponse:
    with outcome(request):
        remove_member(current_membership(), by=current_membership())
        return redirect(site_url("tenants:workspaces"))
    return redirect("workspace:members")


@requires(Role.ADMIN)
@require_POST
def resend(request: HttpRequest, pk: int) -> HttpResponse:
    invitation = get_object_or_404(current_membership().tenant.invitations, pk=pk)
    with outcome(request):
        _invite(request, [invitation.email], Role(invitation.role))
    return redirect("workspace:members")


@requires(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    invitation = get_object_or_404(current_membership().tenant.invitations, pk=pk)
    with outcome(request, f"The invitation of {invitation.email} is revoked."):
        invitations.revoke_invitation(invitation, by=current_membership())
    return redirect("workspace:members")


def _member(pk: int) -> Membership:
    return get_object_or_404(current_membership().tenant.memberships, pk=pk)


def _report_revoked(request: HttpRequest, emails: list[str]) -> None:
    if emails:
        reason = "Their sender can no longer give that role, so these invitations are revoked"
        messages.warning(request, f"{reason}: {', '.join(emails)}.")


def _invite(request: HttpRequest, emails: list[str], role: Role) -> None:
    made = invitations.invite(emails, role, by=current_membership())
    unsent = invitations.send_invitations(made)
    if sent := len(made) - len(unsent):
        messages.success(request, f"Sent {sent} invitation{pluralize(sent)}.")
    if unsent:
        whom = f" to {', '.join(unsent)}" if sent else ""
        advice = "Copy each link below and pass it on."
        messages.warning(request, f"Mail could not be sent{whom}. {advice}")
    if skipped := sorted(set(emails) - {invitation.email for invitation in made}):
        messages.info(request, f"Already in this workspace: {', '.join(skipped)}.")
