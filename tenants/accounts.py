"""What `tenants` needs from whatever signs people in. FREEHOLD["ACCOUNTS"] names a subclass."""

from typing import Any

from pydantic import ImportString

from tenants.conf import Section
from tenants.models import Profile


class BaseAccounts:
    """Right for django.contrib.auth alone, where anyone may have typed any email."""

    def has_proved(self, user: Any, email: str) -> bool:
        """Say whether only the holder of this mailbox can be behind this account."""
        # A superuser is an operator, and needs nobody to vouch for them.
        vouched = getattr(user, "is_superuser", False) or profile_of(user).confirmed_email == email
        return vouched and email == email_of(user)


class AccountSettings(Section):
    # The dotted path of a subclass of BaseAccounts.
    accounts: ImportString[type[BaseAccounts]] = BaseAccounts


def accounts() -> BaseAccounts:
    return AccountSettings.get().accounts()


def email_of(user: Any) -> str:
    return str(getattr(user, user.get_email_field_name())).lower()


def profile_of(user: Any) -> Profile:
    return getattr(user, "tenant_profile", None) or Profile(user_id=user.pk)


def update_profile(user: Any, **fields: Any) -> None:
    Profile.objects.update_or_create(user=user, defaults=fields)
