from typing import Any, cast

from allauth.account.utils import has_verified_email
from allauth.mfa.totp import views as totp
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from saas.accounts.forms import ProfileForm
from saas.accounts.models import User


@login_required
def profile(request: HttpRequest) -> HttpResponse:
    form = ProfileForm(request.POST or None, instance=cast(User, request.user))
    if form.is_valid():
        form.instance.save(update_fields=["name"])
        messages.success(request, "Your name is saved.")
        return redirect("profile")
    return render(request, "account/profile.html", {"form": form})


@login_required
def activate_totp(request: HttpRequest) -> Any:
    """Refuse an unconfirmed account, whose second factor could lock the mailbox's holder out."""
    user = cast(User, request.user)
    if not has_verified_email(user, user.email):
        messages.error(request, f"Confirm {user.email} before you turn on two-factor login.")
        return redirect("account_email")
    return totp.activate_totp(request)
