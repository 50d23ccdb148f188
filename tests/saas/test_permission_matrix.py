"""Every route in the URL configuration, against every role, an outsider and a stranger."""

import re
from typing import NamedTuple
from uuid import UUID

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from saas.accounts.models import User
from tenants import Role, Tenant
from tenants.accounts import update_profile
from tenants.operations.console.site import console
from tests.saas.permissions import API, CONSOLE_FORMS, CONSOLE_LISTS, CONSOLE_PAGES, PAGES

# Tried in turn, until one suits a route's converter. No object has them.
SAMPLES = ["987", "NOPE", "nope", "NOPE-987", "0" * 32, "0" * 24, str(UUID(int=0))]
API_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]

# Outside workspaces, all that a stranger may open. Anything else must ask them to sign in.
PUBLIC = re.compile(
    r"|invitations/.*|accounts/(login|signup|inactive|confirm-email|password/reset|oidc)/.*"
    r"|accounts/(3rdparty|social)/(login|signup)/.*|console/logout/"
)


class Route(NamedTuple):
    # As the tables spell it, and filled in.
    name: str
    path: str
    view: object

    @property
    def is_api(self):
        return self.path.startswith("api/")


def routes_of(urlconf):
    def walk(patterns, above):
        for each in patterns:
            name, path = above.name + name_of(each.pattern), above.path + example_of(each.pattern)
            if isinstance(each, URLResolver):
                yield from walk(each.url_patterns, Route(name, path, None))
            else:
                yield Route(name, path, each.callback)

    return list(walk(get_resolver(urlconf).url_patterns, Route("", "", None)))


def name_of(pattern):
    text = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(pattern)).strip("^$")
    return re.sub(r"<\w+:", "<", text).replace("\\", "")


def example_of(pattern):
    def fill(match):
        regex = pattern.converters[match[1]].regex
        return next(sample for sample in SAMPLES if re.fullmatch(regex, sample))

    text = re.sub(r"\(\?P<\w+>[^)]*\)", "nope", str(pattern)).strip("^$")
    return re.sub(r"<(?:\w+:)?(\w+)>", fill, text)


ROUTES = routes_of("saas.workspace_urls")
CONSOLE = routes_of("tenants.operations.console.urls")


def least_roles(route):
    """Return the role for each method, with None for one that nobody may use."""
    if route.is_api:
        return dict.fromkeys(API_METHODS) | API[route.name.removeprefix("api/v1/")]
    return dict(zip(["GET", "POST"], PAGES[route.name], strict=True))


def try_out(client, method, url):
    """Return the response, with the catalog put back as it was."""
    with transaction.atomic():
        response = client.generic(method, url, '{"name": "Any"}', "application/json")
        transaction.set_rollback(True)
    return response


@pytest.fixture
def acme(make_workspace):
    return make_workspace("acme", unlimited=True)


def operator(codenames):
    user = User.objects.create_user("operator@example.com", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    update_profile(user, has_second_factor=True)
    client = Client()
    client.force_login(user)
    return client


def test_the_tables_list_every_route_and_action():
    assert {route.name for route in ROUTES} == {*PAGES, *(f"api/v1/{name}" for name in API)}
    acts = {f"{name}<pk>/<action>/" for name in CONSOLE_LISTS}
    assert {route.name for route in CONSOLE} == {*CONSOLE_PAGES, *CONSOLE_LISTS, *acts}
    for name, actions in CONSOLE_LISTS.items():
        listing = console.get_model_admin(apps.get_model(*name.split("/")[:2]))
        assert {action.run.__name__ for action in listing.row_actions} == set(actions)


def test_each_example_reaches_its_own_route():
    resolver = get_resolver("saas.workspace_urls")
    # Ninja lists a path once for each of its operations.
    pages = [route for route in ROUTES if not route.is_api]
    assert [r.path for r in pages if resolver.resolve(f"/{r.path}").func is not r.view] == []
    assert all(resolver.resolve(f"/{route.path}") for route in ROUTES)


@pytest.mark.parametrize("role", Role, ids=lambda role: role.label)
def test_a_role_is_refused_exactly_where_the_table_says(acme, role):
    browser, api, wrong = acme.browser(role), acme.api(role), []
    for route in {route.name: route for route in ROUTES}.values():
        for method, least in least_roles(route).items():
            status = try_out(
                api if route.is_api else browser, method, acme.url(route.path)
            ).status_code
            if least is None:
                right = status in (403, 405)
            else:
                right = (status == 403) == (role < least) and status < 500
            if not right:
                wrong.append(f"{method} {route.name}: {status}")
    assert wrong == []


NEEDS = CONSOLE_FORMS | {
    f"{name}987/{action}/": codename
    for name, actions in CONSOLE_LISTS.items()
    for action, codename in actions.items()
}


@pytest.mark.parametrize("held", [None, *sorted(set(NEEDS.values()))])
def test_each_console_permission_opens_its_own_actions_alone(db, held):
    client = operator(["view_console", held])
    assert {client.get(f"/console/{name}").status_code for name in ["", *CONSOLE_LISTS]} == {200}
    form = {"_save": "", "form-TOTAL_FORMS": 0, "form-INITIAL_FORMS": 0}
    served = {path for path in NEEDS if client.post(f"/console/{path}", form).status_code != 403}
    assert served == {path for path, codename in NEEDS.items() if codename == held}


def test_no_console_route_opens_without_the_permission_to_view(db):
    client = operator(NEEDS.values())
    for path in {route.path for route in CONSOLE} | {
        *NEEDS,
        "tenants_operations/charge/2026-01.csv",
    }:
        for send in (client.get, client.post):
            assert send(f"/console/{path}", follow=True).status_code == 403, path


def test_outsiders_and_strangers_get_nothing_from_any_route(acme, neighbour):
    outsiders = {False: neighbour.browser(), True: neighbour.api()}
    # A session opens no API path, and a token no page.
    strangers = {False: [Client(), acme.api()], True: [Client(), acme.browser()]}
    for route in ROUTES:
        url = acme.url(route.path)
        for method in API_METHODS if route.is_api else ["GET", "POST"]:
            assert outsiders[route.is_api].generic(method, url).status_code == 404, url
            for stranger in strangers[route.is_api]:
                response = stranger.generic(method, url)
                assert response.status_code == (401 if route.is_api else 302), url
                assert route.is_api or response.url.startswith("/accounts/login/")


def test_a_suspended_workspace_serves_only_the_routes_declared_for_that(acme):
    browser, api = acme.browser(), acme.api()
    Tenant.objects.update(suspended=True)
    served = {
        route.path.split("/")[1]
        for route in ROUTES
        if (api if route.is_api else browser).get(acme.url(route.path)).status_code != 403
    }
    assert served == {"export", "delete", "leave"}


def test_the_site_asks_strangers_to_sign_in(db):
    for route in routes_of("saas.urls"):
        if not PUBLIC.fullmatch(route.path):
            response = Client().get(f"/{route.path}", follow=True)
            assert response.request["PATH_INFO"] == "/accounts/login/", route.path
