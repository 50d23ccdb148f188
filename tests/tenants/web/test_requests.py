"""A workspace's requests go through the project's own auth, sessions, URLs and headers."""

from urllib.parse import urljoin, urlsplit

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.core import signing
from django.core.cache import cache
from django.http import HttpResponse
from django.test import AsyncClient, Client
from django.test.utils import override_script_prefix
from django.urls import get_resolver

from storage_backends import NoTenant
from tenants import Role, Tenant, workspace_url
from tenants.checks import HSTS_MIDDLEWARE, check_installation
from tenants.web import handoff, urlconf

ROOTS = ["http://testserver/w/acme/", "http://acme.testserver/", "http://acme.example/"]
HSTS = "Strict-Transport-Security"


@pytest.fixture(autouse=True)
def project(settings, configure):
    settings.ALLOWED_HOSTS = ["*"]
    settings.ROOT_URLCONF = "tests.tenants.web.web_site"
    settings.LOGIN_URL = "login"
    configure(
        WORKSPACE_URLCONF="tests.tenants.web.web_views",
        RESOLVERS=["path", "subdomain", "domain"],
        SITE_URL="http://testserver",
    )


@pytest.fixture
def acme(workspace):
    Tenant.objects.filter(slug="acme").update(domain="acme.example")
    return workspace


class Browser:
    """Keeps each host's cookies apart, and follows redirects between hosts."""

    def __init__(self, signed_in):
        self.hosts = {"testserver": signed_in}

    def open(self, url):
        self.url, parts = url, urlsplit(url)
        client = self.hosts.setdefault(parts.netloc, Client(HTTP_HOST=parts.netloc))
        response = client.get(f"{parts.path}?{parts.query}")
        return self.open(urljoin(url, response.url)) if response.status_code == 302 else response

    def is_sent_to_sign_in(self, url):
        self.open(url)
        return self.url.startswith("http://testserver/sign-in/")


class Locking(ModelBackend):
    def get_user(self, user_id):
        user = super().get_user(user_id)
        user.loaded_by = "backend"
        return None if user.last_name == "locked" else user


class PermissionsOnly(BaseBackend):
    pass


def impersonating(get_response):
    def middleware(request):
        request.user = Tenant.objects.get().memberships.get(role=Role.VIEWER).user
        return get_response(request)

    return middleware


def answering_early(get_response):
    return lambda request: HttpResponse()


@pytest.mark.parametrize("root", ROOTS)
def test_a_user_whom_a_backend_locks_is_out_everywhere(acme, settings, root):
    settings.AUTHENTICATION_BACKENDS = [
        f"{__name__}.Locking",
        f"{__name__}.PermissionsOnly",
        "django.contrib.auth.backends.ModelBackend",
    ]
    browser, api, at = Browser(acme.browser()), acme.api(), urlsplit(root)
    assert browser.open(f"{root}who/").text == "owner@acme.example backend"
    assert api.get(f"{at.path}api/who", HTTP_HOST=at.netloc).text == "owner@acme.example backend"

    user = acme.membership().user
    user.last_name = "locked"
    user.save()
    assert browser.is_sent_to_sign_in(f"{root}who/")
    assert api.get(f"{at.path}api/who", HTTP_HOST=at.netloc).status_code == 401


def test_the_member_is_whoever_middleware_made_the_user(acme, settings):
    acme.membership(Role.VIEWER)
    *others, last = settings.MIDDLEWARE
    settings.MIDDLEWARE = [*others, f"{__name__}.impersonating", last]
    browser = acme.browser()
    assert browser.get(acme.url("who/")).text == "viewer@acme.example"
    assert browser.post(acme.url("bare/")).status_code == 403


def test_login_required_middleware_admits_members_tokens_and_invitees(acme, settings):
    *others, last = settings.MIDDLEWARE
    settings.MIDDLEWARE = [*others, "django.contrib.auth.middleware.LoginRequiredMiddleware", last]
    for root in ROOTS:
        assert Browser(acme.browser()).open(f"{root}who/").text == "owner@acme.example"
        assert Browser(Client()).is_sent_to_sign_in(f"{root}who/")
    assert acme.api().get(acme.url("api/who")).status_code == 200
    assert Client().get("/invitations/unknown/").status_code == 404


@pytest.fixture(params=["db", "cache", "cached_db"])
def sessions(request, settings):
    settings.SESSION_ENGINE = f"django.contrib.sessions.backends.{request.param}"


def copy_of(client):
    thief = Client()
    thief.cookies["sessionid"] = client.cookies["sessionid"].value
    return thief


@pytest.mark.parametrize("root", ROOTS)
def test_signing_out_inside_a_workspace_ends_the_session(sessions, acme, root):
    user, client = acme.membership().user, Client()
    user.set_password("a phrase")
    user.save()
    client.post("/sign-in/", {"username": user.username, "password": "a phrase"})
    thief, browser = copy_of(client), Browser(client)
    assert thief.get(acme.url("who/")).status_code == 200
    assert browser.open(f"{root}sign_out/").status_code == 200
    assert browser.is_sent_to_sign_in(f"{root}who/")
    assert thief.get(acme.url("who/")).status_code == 302


def test_a_session_key_that_is_cycled_inside_a_workspace_is_replaced(sessions, acme):
    client = acme.browser()
    thief = copy_of(client)
    client.get(acme.url("cycle/"))
    assert client.get("/workspaces/").status_code == 200
    assert thief.get("/workspaces/").status_code == 302


def test_a_workspaces_host_cannot_read_the_session_key(acme):
    browser = Browser(acme.browser())
    browser.open("http://acme.example/who/")
    cookie = browser.hosts["acme.example"].cookies[handoff.COOKIE].value
    key = browser.hosts["testserver"].session.session_key
    assert key not in str(signing.loads(cookie, salt=handoff.COOKIE))


def test_the_site_caches_pages_and_nothing_unlisted(db):
    assert [Client().get("/cached/").text for _ in range(2)] == ["the site"] * 2
    with pytest.raises(NoTenant):
        cache.get("anything")


@pytest.mark.parametrize("script", ["", "/app"])
def test_links_take_the_workspaces_prefix_only_for_its_own_urls(acme, neighbour, settings, script):
    # Setting them makes Django forget what it has cached, as in a new process.
    settings.STATIC_URL, settings.MEDIA_URL = "static/", "media/"
    settings.FORCE_SCRIPT_NAME = script or None
    with override_script_prefix(script):
        for each in (acme, neighbour):
            root, browser = script + each.url(), each.browser()
            assert browser.get(each.url("links/")).json() == {
                "static": f"{script}/static/a.css",
                "media": f"{script}/media/",
                "admin:index": f"{script}/admin/",
                "login": f"{script}/sign-in/",
                "LOGIN_URL": f"{script}/sign-in/",
                "books": root,
                "shared": f"{root}shared/",
                "both:page": f"{root}both/",
                "route": "links/",
            }
            assert browser.get(each.url("links")).url == f"{root}links/"
            assert browser.get(each.url("staff/")).url == f"{script}/sign-in/?next={root}staff/"
            assert f'href="{root}settings/tokens/"' in browser.get(each.url("settings/")).text
            assert workspace_url("books", tenant=each.tenant) == f"http://testserver{root}"


@pytest.mark.parametrize("root", ROOTS[1:])
def test_site_names_lead_to_the_site_from_a_workspaces_host(acme, root):
    browser = Browser(acme.browser())
    links = browser.open(f"{root}links/").json()
    assert (links["books"], links["shared"], links["both:page"]) == ("/", "/shared/", "/both/")
    browser.open(urljoin(root, links["login"] + "?a=%20b"))
    assert browser.url == "http://testserver/sign-in/?a=%20b"
    browser.open(urljoin(root, links["admin:index"]))
    assert browser.url.startswith("http://testserver/admin/")
    assert Client().get(links["login"], HTTP_HOST="unproved.example").status_code == 404


@pytest.mark.parametrize("root", ROOTS)
def test_a_workspace_serves_none_of_the_sites_views(acme, settings, root):
    browser = Browser(acme.browser())
    for path in ("admin/", "some/anything/"):
        assert browser.open(root + path).text == "the site's own 404"
    settings.DEBUG = True
    assert "sign_out/" in browser.open(f"{root}admin/").text


def test_resolvers_are_kept_for_only_so_many_workspaces(acme, neighbour, monkeypatch):
    monkeypatch.setattr(urlconf, "MOST_KEPT", 1)
    monkeypatch.setattr(urlconf, "_kept", set())
    used = acme.browser().get(acme.url("links/")).wsgi_request.urlconf
    resolver = get_resolver(used)
    assert acme.browser().get(acme.url("links/")).json()["books"] == acme.url()
    assert get_resolver(used) is resolver
    assert neighbour.browser().get(neighbour.url("links/")).json()["books"] == neighbour.url()
    assert get_resolver(used) is not resolver


@pytest.fixture
def hsts(settings):
    settings.SECURE_HSTS_SECONDS = 60
    settings.SECURE_HSTS_INCLUDE_SUBDOMAINS = settings.SECURE_HSTS_PRELOAD = True


def test_hsts_on_a_customers_domain_binds_that_host_alone(hsts, acme, settings):
    browser = Browser(acme.browser())
    browser.open("http://acme.example/")
    member, stranger = browser.hosts["acme.example"], Client(HTTP_HOST="acme.example")
    member.raise_request_exception = False
    responses = [
        *(member.get(path, secure=True) for path in ("/", "/who", "/nothing/", "/broken/")),
        *(stranger.get(path, secure=True) for path in ("/", "/api/who", "/.arrive")),
        stranger.get("/", secure=True, HTTP_HOST="unproved.example"),
    ]
    statuses = [each.status_code for each in responses]
    assert statuses == [200, 301, 404, 500, 302, 401, 403, 404]
    assert {each[HSTS] for each in responses} == {"max-age=60"}
    assert HSTS not in member.get("/")
    for host in ("testserver", "acme.testserver"):
        header = Client().get("/", secure=True, HTTP_HOST=host)[HSTS]
        assert header == "max-age=60; includeSubDomains; preload"
    # That middleware can answer a repeated form by itself, so it calls for HstsMiddleware.
    assert [each.id for each in check_installation()] == ["tenants.E111"]
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if "SubmitOnce" not in name]
    assert not check_installation()


def test_middleware_that_may_answer_early_needs_the_hsts_middleware(hsts, settings):
    first, *others = settings.MIDDLEWARE
    settings.MIDDLEWARE = [first, f"{__name__}.answering_early", *others]
    assert HSTS_MIDDLEWARE in check_installation()[0].msg
    settings.MIDDLEWARE = [HSTS_MIDDLEWARE, *settings.MIDDLEWARE]
    assert not check_installation()
    assert Client().get("/", secure=True, HTTP_HOST="acme.example")[HSTS] == "max-age=60"


def read_with_an_old_route(workspace, monkeypatch):
    browser, client = workspace.browser(), AsyncClient()
    browser.post(workspace.url(), {"title": "Emma"})
    client.cookies = browser.cookies
    monkeypatch.setattr("storage_backends.store.ROUTE_TRUSTED_FOR", -1)

    async def over_asgi():
        page = await client.get(workspace.url("read_later/"))
        stream = await client.get(workspace.url("stream_later/"))
        return [page.content, *[chunk async for chunk in stream.streaming_content]]

    assert async_to_sync(over_asgi)() == [b"Emma 1", b"Emma", b"Emma"]
    assert browser.get(workspace.url("read_later/")).text == "Emma 1"
    with pytest.warns(Warning, match="asynchronous iterators"):
        assert list(browser.get(workspace.url("stream_later/"))) == [b"Emma"] * 2


@pytest.mark.django_db(transaction=True)
def test_an_async_view_reads_after_its_route_has_grown_old(profile, acme, monkeypatch):
    read_with_an_old_route(acme, monkeypatch)


def test_an_async_view_reads_its_route_inside_a_tests_transaction(acme, monkeypatch):
    read_with_an_old_route(acme, monkeypatch)
