"""API tokens: everyone manages their own, and admins can revoke others'."""

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tenants.models import ApiToken, Role
from tenants.people import Member, current_membership
from tenants.tokens import create_token, revoke_token
from tenants.web.permissions import requires
from tenants.workspaces.pages.forms import form_for, outcome, refusal_in
from tenants.workspaces.submissions import succeeded


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "What uses it"}))
    access = forms.ChoiceField(choices=[("read", "Read-only"), ("write", "Read and write")])
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[*((days, f"In {days} days") for days in (7, 30, 90, 365)), (0, "Never")],
        coerce=int,
        initial=90,
    )


@requires(Role.VIEWER)
@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    me, secret = current_membership(), None
    form = form_for(request, TokenForm)
    if form.is_valid():
        with refusal_in(form):
            data = form.cleaned_data
            read_only = data["access"] == "read" or me.role < Role.MEMBER
            # No redirect follows, since the secret would have to be kept readable to survive one.
            secret = create_token(me, data["name"], read_only=read_only, days=data["days"])
            form = TokenForm()
    listed = _manageable().select_related("membership__user").order_by("-pk")
    context = {
        "form": form,
        "secret": secret,
        "tokens": [(token, Member.of(token.membership)) for token in listed],
    }
    page = render(request, "tenants/settings/tokens.html", context)
    return succeeded(page) if secret else page


@requires(Role.VIEWER)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(_manageable(), pk=pk)
    with outcome(request, f"The token “{token.name}” no longer works."):
        revoke_token(token, by=current_membership())
    return redirect("workspace:tokens")


def _manageable() -> QuerySet[ApiToken]:
    me = current_membership()
    if me.role < Role.ADMIN:
        return me.tokens.all()
    return ApiToken.objects.filter(membership__tenant=me.tenant, membership__role__lte=me.role)
