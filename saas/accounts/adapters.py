"""Where allauth and `tenants` meet."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.core import context as allauth_context
from allauth.core import ratelimit
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.contrib.sites.shortcuts import get_current_site
from django.http import HttpRequest

from saas.accounts.addresses import release_address
from saas.accounts.models import User
from tenants import Refused, Role
from tenants.models import Membership
from tenants.web.links import for_page, workspace_url
from tenants.workspaces.accounts import Accounts
from tenants.workspaces.general import open_workspace
from tenants.workspaces.mail import send_each

CONFIRMATION_SENT = "account/messages/email_confirmation_sent.txt"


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
        unopened = User.objects.filter(pk=user.pk).exclude(first_workspace="")
        if (name := user.first_workspace) and unopened.update(first_workspace=""):
            user.first_workspace = ""
            try:
                url = for_page(workspace_url(tenant=open_workspace(user, name)))
            except Refused as refusal:
                messages.error(request, str(refusal))
            else:
                if options.get("redirect_url") in (None, "", "/"):
                    options["redirect_url"] = url
        return super().post_login(request, user, **options)

    def clean_email(self, email: str) -> str:
        """Drop others' unconfirmed claims to an address, which would keep its holder out."""
        release_address(email)
        return email

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Warn, and go on: what the mail reports or offers has been done."""
        request = allauth_context.request
        known = {"request": request, "email": email, "current_site": get_current_site(request)}
        if send_each([self.render_mail(template_prefix, email, known | context)]) and request:
            request.mail_failed = True
            # Or the next link would be skipped, as one that had only just been sent.
            ratelimit.clear(request, action="confirm_email", key=email.lower())
            advice = "If you were waiting for a link, ask for it again in a few minutes."
            messages.warning(request, f"Mail to {email} could not be sent. {advice}")

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if not (hasattr(request, "mail_failed") and message_template == CONFIRMATION_SENT):
            super().add_message(request, level, message_template, *args, **kwargs)

    def format_email_subject(self, subject: str) -> str:
        return f"Freehold: {subject}"


class MFAAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {
        "cannot_delete_authenticator": "You own a workspace that requires two-factor login. "
        "Make it optional in that workspace's settings first."
    }

    def can_delete_authenticator(self, authenticator: Any) -> bool:
        owned = Membership.objects.filter(user=authenticator.user_id, role=Role.OWNER)
        return not owned.filter(tenant__requires_second_factor=True).exists()


class SocialAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if not sociallogin.is_existing:
            for address in sociallogin.email_addresses:
                release_address(address.email)

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> Any:
        user = super().populate_user(request, sociallogin, data)
        user.name = (data.get("name") or "")[:100]
        return user
