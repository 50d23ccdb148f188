"""What an owner may choose on a tier: a region, and a key of their own."""

import re

from tenants.errors import Refused
from tenants.stores.conf import Azure, Stores
from tenants.tiers import Tier

_KEY = re.compile(
    r"(?P<key>https://[a-z0-9-]{3,24}\.(?:vault|managedhsm)\."
    r"(?:azure\.net|azure\.cn|usgovcloudapi\.net)/keys/[a-z0-9-]{1,127})(?:/[0-9a-f]{32})?/?"
)


def regions_of(tier: Tier) -> list[str]:
    """Return the regions that a tier offers, its default first."""
    if tier.engine == "sqlite":
        return []
    regions = Stores.get().regions
    return tier.regions or (regions if tier.model.dedicated else regions[:1])


def check_choice(tier: Tier, region: str = "", key_uri: str = "") -> tuple[str, str]:
    """Return the region and key as they will be stored. Raises Refused, saying why."""
    offered = regions_of(tier)
    if region and region not in offered:
        others = f" Choose one of: {', '.join(offered)}." if offered else ""
        raise Refused(f"{tier.label} is not offered in the region {region!r}.{others}")
    return region or next(iter(offered), ""), _checked_key(tier, key_uri.strip())


def key_instructions() -> str:
    """Tell an owner how to let their workspace's accounts use their key."""
    conf = Azure.get()
    who = (
        f"Add the application {conf.key_application} to your directory, and give it"
        if conf.key_application
        else f"Give the managed identity {conf.key_identity.rpartition('/')[2]}"
    )
    return (
        "Use an RSA key of 3,072 bits or more, in a Key Vault that has soft delete and purge "
        f"protection. {who} the role Key Vault Crypto Service Encryption User on that key."
    )


def _checked_key(tier: Tier, uri: str) -> str:
    if not uri:
        return ""
    if not tier.customer_key:
        raise Refused(f"{tier.label} does not take an encryption key of your own.")
    if not (match := _KEY.fullmatch(uri.lower())):
        raise Refused("Give the key's identifier, such as https://VAULT.vault.azure.net/keys/NAME.")
    # Without a version, Azure follows the key when it is rotated.
    return match["key"]
