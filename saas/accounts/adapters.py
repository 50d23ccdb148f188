"""Where allauth and `tenants` meet."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.http import HttpRequest

from tenants import Refused
from tenants.web.links import for_page, workspace_url
from tenants.workspaces.accounts import Accounts
from tenants.workspaces.general import open_workspace

# The session key that holds the name chosen at sign-up, until the new user is signed in.
FIRST_WORKSPACE = "first_workspace"


class AllauthAccounts(Accounts):
    logout_url = "account_logout"
    signup_url = "account_signup"
    account_url = "profile"
    email_url = "account_email"
    second_factor_url = "mfa_index"

    def has_proved(self, user: Any, email: str) -> bool:
        if EmailAddress.objects.filter(user=user, email=email, verified=True).exists():
            return True
        # The only way into such an account is a password reset, through the mailbox.
        locked = not (user.has_usable_password() or user.socialaccount_set.exists())
        return bool(locked and user.email == email)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def post_login(self, request: HttpRequest, user: Any, **options: Any) -> Any:
        """Open the first workspace only now, so that an unconfirmed sign-up costs no storage."""
        if (name := request.session.pop(FIRST_WORKSPACE, None)) and options["signup"]:
            try:
                options["redirect_url"] = for_page(workspace_url(tenant=open_workspace(user, name)))
            except Refused as refusal:
                messages.error(request, str(refusal))
        return super().post_login(request, user, **options)

    def format_email_subject(self, subject: str) -> str:
        return f"Freehold: {subject}"


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Any:
        user = super().populate_user(request, sociallogin, data)
        user.name = (data.get("name") or "")[:100]
        return user
