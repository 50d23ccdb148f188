"""`requires` enforces wherever it is put, and ninja's errors keep their status under DEBUG."""

import pytest
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.urls import path
from django.views.generic import FormView
from ninja import NinjaAPI

from storage_backends import NoTenant
from tenants import Role, Tenant, requires
from tenants.checks import check_installation
from tests.tenants.web import web_views

OPERATIONS = ["operation", "coroutine", "view"]


@pytest.fixture(autouse=True)
def views(configure):
    configure(WORKSPACE_URLCONF=web_views.__name__)


def posting(workspace, role, rule):
    """Return the statuses of a POST to every place, each with the places that gave it."""
    browser, api, seen = workspace.browser(role), workspace.api(role), {}
    paths = [f"{rule}/{place}/" for place in web_views.PLACES]
    for each in [*paths, *(f"api/{rule}/{name}" for name in OPERATIONS)]:
        client = api if each.startswith("api/") else browser
        seen.setdefault(client.post(workspace.url(each)).status_code, []).append(each)
    return seen


def lowest_role(workspace, method, path):
    client = workspace.api if path.startswith("api/") else workspace.browser
    statuses = {
        role: client(role).generic(method, workspace.url(path)).status_code for role in Role
    }
    assert set(statuses.values()) <= {200, 403}
    return min(role for role, status in statuses.items() if status == 200)


def test_a_strict_rule_holds_wherever_it_is_put(acme):
    assert posting(acme, Role.ADMIN, "owners").keys() == {403}
    assert posting(acme, Role.OWNER, "owners").keys() == {200}


def test_a_loose_rule_holds_wherever_it_is_put(acme):
    Tenant.objects.update(suspended=True)
    assert posting(acme, Role.VIEWER, "anyone").keys() == {200}
    assert posting(acme, Role.OWNER, "owners").keys() == {403}


@pytest.mark.parametrize(
    ("method", "path", "role"),
    [
        ("GET", "bare/", Role.VIEWER),
        ("POST", "bare/", Role.MEMBER),
        ("POST", "anyone/bare-class/", Role.MEMBER),
        ("POST", "owners/bare-class/", Role.MEMBER),
        ("PUT", "api/anyone/operation", Role.MEMBER),
        ("GET", "mixed/", Role.ADMIN),
        ("HEAD", "mixed/", Role.ADMIN),
        ("POST", "mixed/", Role.MEMBER),
        ("DELETE", "mixed/", Role.OWNER),
        ("GET", "stacked/", Role.VIEWER),
        ("POST", "stacked/", Role.ADMIN),
        ("GET", "hidden/", Role.OWNER),
        ("GET", "api/bare", Role.VIEWER),
        ("GET", "api/guarded", Role.OWNER),
        ("GET", "api/above", Role.OWNER),
        ("POST", "api/above", Role.OWNER),
    ],
)
def test_each_request_needs_its_own_rule_or_the_default(acme, method, path, role):
    assert lowest_role(acme, method, path) == role


def test_a_view_that_is_called_directly_still_enforces(acme, rf):
    view = requires(Role.VIEWER, write=Role.ADMIN)(web_views.ok)
    assert not vars(web_views.ok)
    with acme.enter(Role.MEMBER):
        assert view(rf.get("/")).status_code == 200
        with pytest.raises(PermissionDenied):
            view(rf.post("/"))
    with pytest.raises(NoTenant):
        view(rf.get("/"))


def test_a_loose_rule_that_could_not_work_is_refused():
    with pytest.raises(ImproperlyConfigured, match="below ninja's decorator"):
        requires(Role.VIEWER)(NinjaAPI().post("/")(lambda request: {}))

    class Vote(FormView):
        form_valid = requires(Role.VIEWER)(FormView.form_valid)

    assert not check_installation()
    web_views.urlpatterns.append(path("vote/", Vote.as_view()))
    try:
        assert "Vote.form_valid" in check_installation()[0].msg
    finally:
        web_views.urlpatterns.pop()


@pytest.mark.parametrize("debug", [True, False])
def test_ninja_gives_errors_their_status_whatever_debug_is(acme, settings, debug):
    settings.DEBUG = debug
    api = acme.api()
    api.raise_request_exception = False
    assert api.get(acme.url("api/book")).json()["detail"].startswith("There is nothing")
    statuses = {
        name: api.get(acme.url(f"api/fail/{name}")).status_code for name in web_views.ERRORS
    }
    assert statuses == {
        "conflict": 409,
        "unavailable": 503,
        "quota": 403,
        "denied": 403,
        "cursor": 400,
        "bug": 500,
        "own": 418,
    }
