"""This process's Entra identity."""

import os
from functools import cache

from azure.core.credentials import TokenCredential
from django.utils.module_loading import import_string

from storage_backends import Unavailable
from tenants.stores.conf import Azure


def credential() -> TokenCredential:
    """Return the credential for all that is not listed with a key. Asks for no token."""
    conf = Azure.get()
    if not conf.subscription:
        raise Unavailable(
            "An account is not listed in the settings, and AZURE_SUBSCRIPTION is not set. "
            "Ask the service's operator to run `manage.py doctor`."
        )
    return _credential(conf.credential)


@cache
def _credential(path: str) -> TokenCredential:
    made: TokenCredential = import_string(path)()
    return made


os.register_at_fork(after_in_child=_credential.cache_clear)
