"""The links beside every settings page. Each view's own rule decides who sees its link."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import NoReverseMatch, get_script_prefix, resolve, reverse

from tenants.people import current_member
from tenants.web.addresses import is_enabled
from tenants.web.permissions import rule_of

PAGES = [
    ("general", "General", "building"),
    ("members", "Members", "users"),
    ("plan", "Plan", "credit-card"),
    ("usage", "Usage", "chart-bar"),
    ("tokens", "API tokens", "key"),
    ("valet_keys", "Direct access", "plug"),
    ("domain", "Domain", "world"),
    ("audit", "Audit log", "history"),
    ("export", "Export", "download"),
    ("delete", "Delete", "trash"),
]


class Link(NamedTuple):
    url: str
    label: str
    icon: str
    current: bool


def settings_pages(request: HttpRequest) -> list[Link]:
    role, links = current_member().role, []
    for name, label, icon in PAGES:
        try:
            url = reverse(f"workspace:{name}")
        except NoReverseMatch:
            continue
        view = resolve("/" + url.removeprefix(get_script_prefix())).func
        if role >= rule_of(view).read and (name != "domain" or is_enabled("domain")):
            current = request.path == url if name == "general" else request.path.startswith(url)
            links.append(Link(url, label, icon, current))
    return links
