"""A KEY_FUNCTION that gives each tenant its own keys, and so its own template fragments."""

from importlib import import_module

from django.conf import settings

from storage_backends import NoTenant
from tenants.conf import Section
from tenants.context import active_scope

# The keys of cache_page hold the whole URL, so the site's pages cannot be mistaken for a tenant's.
PAGES = "views.decorators.cache."


class CacheSettings(Section):
    # How the keys start that may be used outside every tenant.
    site_cache_prefixes: tuple[str, ...] = ()


def tenant_key(key: str, key_prefix: str, version: int) -> str:
    """Raises NoTenant with none: threads that lost their tenants would otherwise share entries."""
    if not _is_session(str(key)):
        if scope := active_scope():
            return f"{key_prefix}:{version}:{scope.tenant.pk.hex}:{key}"
        if not str(key).startswith((PAGES, *CacheSettings.get().site_cache_prefixes)):
            raise NoTenant
    return f"{key_prefix}:{version}:site:{key}"


def _is_session(key: str) -> bool:
    """A session is the same one on the site and in every workspace."""
    store = import_module(settings.SESSION_ENGINE).SessionStore
    return key.startswith(getattr(store, "cache_key_prefix", "") or "django.contrib.sessions.")
