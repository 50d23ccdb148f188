"""Pages outside any workspace: choosing, creating, joining and leaving one, and a time zone."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from tenants.accounts import profile_of, update_profile
from tenants.context import enter
from tenants.models import Membership, Role, Tenant
from tenants.people import Member
from tenants.web.links import for_page, workspace_url
from tenants.workspaces.general import open_workspace
from tenants.workspaces.invitations import accept_invitation, find_invitation, is_for
from tenants.workspaces.members import remove_member
from tenants.workspaces.pages.forms import form_for, refusal_in


@login_required
def home(request: HttpRequest) -> HttpResponse:
    """Go straight to a person's only workspace."""
    match _memberships(request):
        case []:
            return redirect("tenants:new")
        case [only]:
            return to_workspace(only.tenant)
        case _:
            return redirect("tenants:workspaces")


@login_required
def workspaces(request: HttpRequest) -> HttpResponse:
    return render(request, "tenants/site/workspaces.html", {"memberships": _memberships(request)})


class WorkspaceForm(forms.Form):
    name = forms.CharField(label="Workspace name", max_length=100)
    slug = forms.CharField(
        label="Address",
        required=False,
        max_length=40,
        help_text="Part of every link, so it cannot change. Leave it empty to use the name.",
    )

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"].lower()
        if slug:
            Tenant._meta.get_field("slug").run_validators(slug)
            if Tenant.objects.filter(slug=slug).exists():
                raise forms.ValidationError("A workspace already has this address.")
        return slug


@login_required
def new(request: HttpRequest) -> HttpResponse:
    form = form_for(request, WorkspaceForm)
    if form.is_valid():
        with refusal_in(form):
            return to_workspace(open_workspace(request.user, **form.cleaned_data))
    return render(request, "tenants/site/new.html", {"form": form})


@login_required
def leave(request: HttpRequest, slug: str) -> HttpResponse:
    """Let a member leave from outside, since the workspace may keep them out."""
    membership = next((row for row in _memberships(request) if row.tenant.slug == slug), None)
    if membership is None:
        raise Http404
    form = form_for(request, forms.Form)
    if form.is_valid():
        with refusal_in(form), enter(membership.tenant):
            remove_member(membership, by=membership)
            messages.success(request, f"You have left {membership.tenant.name}.")
            return redirect("tenants:workspaces")
    return render(request, "tenants/site/leave.html", {"form": form, "membership": membership})


@never_cache
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    found = find_invitation(key)
    if found is None or found.expired:
        return render(request, "tenants/site/invitation_gone.html", status=404)
    mine = request.user.is_authenticated and is_for(found, request.user)
    if mine and request.method == "POST":
        accept_invitation(found, request.user)
        return to_workspace(found.tenant)
    context = {"invitation": found, "role": Role(found.role), "mine": mine}
    context["sender"] = Member.of(found.sender)
    return render(request, "tenants/site/invitation.html", context)


@cache
def time_zones() -> list[tuple[str, str]]:
    names = sorted(name for name in available_timezones() if name[0].isupper())
    return [(name, name.replace("_", " ")) for name in names]


class PreferencesForm(forms.Form):
    time_zone = forms.ChoiceField(
        choices=lambda: [("", "Not set"), *time_zones()],
        required=False,
        help_text="Times in all your workspaces are shown in this zone.",
    )


@login_required
def preferences(request: HttpRequest) -> HttpResponse:
    initial = {"time_zone": profile_of(request.user).time_zone}
    form = form_for(request, PreferencesForm, initial=initial)
    if form.is_valid():
        update_profile(request.user, **form.cleaned_data)
        messages.success(request, "Your time zone is saved.")
        return redirect("tenants:preferences")
    return render(request, "tenants/site/preferences.html", {"form": form})


def to_workspace(tenant: Tenant) -> HttpResponse:
    return redirect(for_page(workspace_url(tenant=tenant)))


def _memberships(request: HttpRequest) -> list[Membership]:
    listed = (Tenant.State.PREPARING, Tenant.State.ACTIVE)
    user: Any = request.user
    rows = Membership.objects.filter(user=user, tenant__state__in=listed)
    return sorted(rows.select_related("tenant"), key=lambda row: row.tenant.name.casefold())
