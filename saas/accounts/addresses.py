"""An address that nobody has confirmed is only a claim."""

from allauth.account.models import EmailAddress
from django.db import transaction

from saas.accounts.models import User


def release_address(email: str) -> None:
    """Take an address from accounts that added it and never confirmed it.

    Its holder could not otherwise sign up, and a reset would lead to another's two-factor login.
    """
    claims = EmailAddress.objects.filter(email=email.lower(), verified=False, primary=False)
    claims.exclude(user__email=email.lower()).delete()


@transaction.atomic
def replace_address(user: User, email: str) -> None:
    """Give an unconfirmed account another address. Links mailed to the old one stop working."""
    EmailAddress.objects.filter(user=user).delete()
    user.email = email
    user.save(update_fields=["email"])
