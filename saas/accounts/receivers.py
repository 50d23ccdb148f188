from typing import Any

from allauth.account.models import EmailAddress
from allauth.account.signals import password_reset
from allauth.account.utils import has_verified_email
from allauth.mfa.models import Authenticator
from django.core.management import call_command
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from tenants.models import Profile


@receiver(password_reset)
def give_account_to_mailbox(user: Any, **kwargs: Any) -> None:
    """A reset proves an unconfirmed account's one address, and evicts whoever only claimed it."""
    if not has_verified_email(user):
        user.socialaccount_set.all().delete()
        confirm_address(user)


def confirm_address(user: Any) -> None:
    EmailAddress.objects.update_or_create(
        user=user, email=user.email, defaults={"verified": True, "primary": True}
    )


@receiver(post_save, sender=Authenticator)
def note_second_factor(instance: Authenticator, **kwargs: Any) -> None:
    if instance.type == Authenticator.Type.TOTP:
        Profile.objects.update_or_create(user=instance.user, defaults={"has_second_factor": True})


@receiver(post_delete, sender=Authenticator)
def forget_second_factor(instance: Authenticator, **kwargs: Any) -> None:
    if instance.type == Authenticator.Type.TOTP:
        Profile.objects.filter(user=instance.user_id).update(has_second_factor=False)


def create_cache_table(using: str, **kwargs: Any) -> None:
    """Without Redis, the limits on signing in are counted in the catalog."""
    call_command("createcachetable", database=using, verbosity=0)
