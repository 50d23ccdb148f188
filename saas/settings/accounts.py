"""Signing up and signing in: passwords, two-factor login and OpenID Connect."""

from saas.settings.core import FREEHOLD
from saas.settings.environment import DEMO, env

FREEHOLD["ACCOUNTS"] = "saas.accounts.adapters.AllauthAccounts"
# allauth's rate limits, and the one-time codes and tokens that it has seen.
FREEHOLD["SITE_CACHE_PREFIXES"] = ["allauth", "jwt:"]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"

ACCOUNT_ADAPTER = "saas.accounts.adapters.AccountAdapter"
ACCOUNT_FORMS = {
    "signup": "saas.accounts.forms.SignupForm",
    "add_email": "saas.accounts.forms.AddEmailForm",
}
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
# Wherever mail reaches people, nobody signs in under an address that they have not confirmed.
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if "EMAIL_URL" in env and not DEMO else "optional"
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_EMAIL_NOTIFICATIONS = True
ACCOUNT_REAUTHENTICATION_REQUIRED = True
SOCIALACCOUNT_ADAPTER = "saas.accounts.adapters.SocialAdapter"
MFA_ADAPTER = "saas.accounts.adapters.MFAAdapter"
# Or nobody with two-factor login could add an address. saas.accounts has narrower guards.
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Freehold"
# So that a code still works if its half minute ends while it is being sent.
MFA_TOTP_TOLERANCE = 1

if server := env.str("OIDC_SERVER_URL", default=""):
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "OAUTH_PKCE_ENABLED": True,
            "APPS": [
                {
                    "provider_id": "sso",
                    "name": env.str("OIDC_NAME", default="Single sign-on"),
                    "client_id": env.str("OIDC_CLIENT_ID"),
                    "secret": env.str("OIDC_CLIENT_SECRET"),
                    "settings": {"server_url": server},
                }
            ],
        }
    }
