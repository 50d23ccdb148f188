"""A workspace's name and its rule on two-factor login."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from tenants.models import Role
from tenants.people import current_membership
from tenants.web.links import workspace_url
from tenants.web.permissions import requires
from tenants.workspaces.accounts import account_pages
from tenants.workspaces.general import rename, require_second_factor
from tenants.workspaces.pages.forms import form_for, refusal_in


class GeneralForm(forms.Form):
    """Each field comes back with what the page showed, so a stale page undoes nobody's change."""

    name = forms.CharField(
        label="Workspace name",
        max_length=100,
        show_hidden_initial=True,
        help_text="Renaming changes no link.",
    )
    second_factor = forms.BooleanField(
        label="Require two-factor login",
        required=False,
        show_hidden_initial=True,
        help_text="Members who have not turned it on, and their API tokens, are kept out until "
        "they do.",
    )


@requires(Role.VIEWER, write=Role.ADMIN)
def general(request: HttpRequest) -> HttpResponse:
    me = current_membership()
    initial = {"name": me.tenant.name, "second_factor": me.tenant.requires_second_factor}
    form = form_for(request, GeneralForm, initial=initial)
    form.fields["name"].disabled = me.role < Role.ADMIN
    form.fields["second_factor"].disabled = me.role < Role.OWNER
    if not account_pages().second_factor_url:
        del form.fields["second_factor"]
    if form.is_valid():
        with refusal_in(form, "second_factor"):
            if "second_factor" in form.changed_data:
                require_second_factor(form.cleaned_data["second_factor"], by=me)
            if "name" in form.changed_data:
                rename(form.cleaned_data["name"], by=me)
            messages.success(request, "The settings are saved.")
            return redirect("workspace:general")
    context = {"form": form, "me": me, "url": workspace_url(), "Role": Role.__members__}
    return render(request, "tenants/settings/general.html", context)
