"""Hosts, TLS and the Content-Security-Policy. The site's URL decides most of it."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from saas.settings.core import FREEHOLD, SECRET_KEY
from saas.settings.environment import DEMO, env

if SECRET_KEY.startswith("demo-") and not DEMO:
    raise ImproperlyConfigured("SECRET_KEY is a demo's. Set a new, random one.")

_SITE = urlsplit(FREEHOLD.get("SITE_URL", "http://localhost:8000"))
_RESOLVERS = FREEHOLD.get("RESOLVERS", ["path"])

ALLOWED_HOSTS = [_SITE.hostname, "127.0.0.1"] if _SITE.scheme == "http" else [_SITE.hostname]
if "subdomain" in _RESOLVERS:
    ALLOWED_HOSTS.append(f".{_SITE.hostname}")
if "domain" in _RESOLVERS:
    # The middleware then serves a foreign host only if a workspace has proved that it owns it.
    ALLOWED_HOSTS.append("*")

if _SITE.scheme == "https":
    # TLS ends at a proxy, which must overwrite this header and append to X-Forwarded-For.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    ALLAUTH_TRUSTED_PROXY_COUNT = env.int("TRUSTED_PROXIES", default=1)
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Leaving browsers' preload list takes months, so joining it is the operator's choice.
    SECURE_HSTS_PRELOAD = env.bool("HSTS_PRELOAD", default=False)
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
    ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https"

_DIRECTIVES = {
    "default-src": ["'self'"],
    "img-src": ["'self'", "data:", "blob:"],
    "object-src": ["'none'"],
    "base-uri": ["'none'"],
    "frame-ancestors": ["'none'"],
}
# Browsers apply this to the redirects after a form too, and those may lead to other hosts.
if _RESOLVERS == ["path"] and "OIDC_SERVER_URL" not in env:
    _DIRECTIVES["form-action"] = ["'self'"]
CONTENT_SECURITY_POLICY = {"DIRECTIVES": _DIRECTIVES}
