"""Where the project's own pages for signing in and out are."""

from django.conf import settings

from tenants.accounts import BaseAccounts, accounts


class Accounts(BaseAccounts):
    """Subclass this, and name the subclass in FREEHOLD["ACCOUNTS"]."""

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


def account_pages() -> Accounts:
    configured = accounts()
    return configured if isinstance(configured, Accounts) else Accounts()
