"""What `tenants` needs from whatever signs people in. FREEHOLD["ACCOUNTS"] names a subclass."""

from typing import Any

from django.conf import settings
from pydantic import ImportString

from tenants.conf import Section
from tenants.models.members import Profile


class Accounts:
    """Right for django.contrib.auth alone, where anyone may have typed any address."""

    # URL names or paths on the site. A page that is None is not linked to.
    logout_url = "/accounts/logout/"
    account_url = "tenants:preferences"
    signup_url: str | None = None
    email_url: str | None = None
    # Without this, no workspace can require two-factor login.
    second_factor_url: str | None = None

    @property
    def login_url(self) -> str:
        return str(settings.LOGIN_URL)

    def has_proved(self, user: Any, email: str) -> bool:
        """Say whether only the holder of this mailbox can be behind this account."""
        # A superuser is an operator, and needs nobody to vouch for them.
        vouched = getattr(user, "is_superuser", False) or profile_of(user).confirmed_email == email
        return vouched and email == email_of(user)


class AccountSettings(Section):
    # The dotted path of a subclass of Accounts.
    accounts: ImportString[type[Accounts]] = Accounts
    # Whether operators need two-factor login, in a project that offers it.
    console_second_factor: bool = True


def accounts() -> Accounts:
    return AccountSettings.get().accounts()


def email_of(user: Any) -> str:
    return str(getattr(user, user.get_email_field_name())).lower()


def profile_of(user: Any) -> Profile:
    return getattr(user, "tenant_profile", None) or Profile(user_id=user.pk)


def update_profile(user: Any, **fields: Any) -> None:
    Profile.objects.update_or_create(user=user, defaults=fields)
