"""Freehold's template tags, with those that ask for the tenant answered by django-tenants."""

from django import template

from benchmarks import data
from saas.tracker.templatetags import tracker
from tenants import Member, Role
from tenants.templatetags import tenants
from tenants.workspaces.templatetags import tenants_pages

# Every request is the owner's, and the peer's joins give each person's present name.
_OWNER = Member(data.OWNER, "Owner", Role.OWNER, data.OWNER)
vars(tracker).update(current_member=lambda: _OWNER, today=lambda person: person)

register = template.Library()
for library in (tenants.register, tenants_pages.register, tracker.register):
    register.tags |= library.tags
    register.filters |= library.filters


@register.simple_tag(takes_context=True)
def current_workspace(context):
    return context["request"].tenant


@register.simple_tag
def workspace_url():
    return "/"


@register.simple_tag
def site_url(name):
    return "/"


@register.simple_tag
def time_zone_of(user):
    return ""
