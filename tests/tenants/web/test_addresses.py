"""Workspaces by path, by subdomain and by custom domain."""

import socketserver
from threading import Thread
from urllib.parse import urljoin, urlsplit

import dns.message
import dns.rcode
import dns.rrset
import pytest
from django.test import Client

from tenants import Refused, Role, Tenant, workspace_url
from tenants.workspaces.domains import recheck_domains
from tenants.workspaces.models import DomainClaim

ROOTS = {
    "path": "http://testserver/w/acme/",
    "subdomain": "http://acme.testserver/",
    "domain": "http://issues.acme.example/",
}


@pytest.fixture(autouse=True)
def any_host(settings, configure):
    settings.ALLOWED_HOSTS = ["*"]
    configure(RESOLVERS=["domain", "subdomain", "path"])


@pytest.fixture
def txt_records(configure):
    """What a DNS server on loopback answers, by name. None makes it fail."""
    records = {}

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            query = dns.message.from_wire(self.request[0])
            reply, name = dns.message.make_response(query), query.question[0].name
            if text := records.get(str(name)):
                reply.answer.append(dns.rrset.from_text(name, 0, "IN", "TXT", text))
            else:
                reply.set_rcode(dns.rcode.SERVFAIL if str(name) in records else dns.rcode.NXDOMAIN)
            self.request[1].sendto(reply.to_wire(), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        configure(DNS_SERVER=server.server_address)
        yield records
        server.shutdown()


class Browser:
    """Keeps each host's cookies apart, and follows redirects between hosts."""

    def __init__(self, signed_in):
        self.hosts, self.trail = {"testserver": signed_in}, []

    def open(self, url, form=None):
        self.trail.append(url)
        parts = urlsplit(url)
        client = self.hosts.setdefault(parts.netloc, Client(HTTP_HOST=parts.netloc))
        path = f"{parts.path}?{parts.query}"
        response = client.get(path) if form is None else client.post(path, form)
        return self.open(urljoin(url, response.url)) if response.status_code == 302 else response


@pytest.mark.parametrize("kind", ROOTS)
def test_links_redirects_and_mail_follow_the_resolver(acme, configure, mailoutbox, kind):
    configure(
        RESOLVERS=list(dict.fromkeys([kind, "path"])),
        BILLING_HOOK="tenants.workspaces.plans.approve_at_once",
    )
    Tenant.objects.update(domain="issues.acme.example")
    root, browser = ROOTS[kind], Browser(acme.browser())
    assert workspace_url("workspace:plan", tenant=Tenant.objects.get()) == f"{root}settings/plan/"
    assert browser.open("http://testserver/").status_code == 200
    assert browser.trail[-1].startswith(root)

    browser.open(f"{root}settings")
    page = browser.open(f"{root}settings/members/", {"emails": "a@example.com", "role": 20})
    assert browser.trail[-1] == f"{root}settings/members/"
    assert f'href="{urlsplit(root).path}settings/tokens/"' in page.text
    assert f'href="{"" if kind == "path" else "http://testserver"}/workspaces/"' in page.text
    assert "http://testserver/invitations/" in mailoutbox[0].body

    api = acme.api().get(f"{urlsplit(root).path}api/v1/books", HTTP_HOST=urlsplit(root).netloc)
    assert api.status_code == 200


def test_a_stranger_signs_in_on_the_site_alone(acme):
    browser = Browser(Client())
    assert "Log in" in browser.open("http://acme.testserver/settings/").text
    assert browser.trail[-1].startswith("http://testserver/accounts/login/")


def test_a_visit_costs_two_statements_and_ends_with_signing_out(acme, django_assert_num_queries):
    browser = Browser(acme.browser())
    browser.open("http://acme.testserver/settings/")
    with django_assert_num_queries(2):
        assert browser.open("http://acme.testserver/settings/").status_code == 200
    browser.open("http://testserver/accounts/logout/", {})
    browser.open("http://acme.testserver/settings/")
    assert "/accounts/login/" in browser.trail[-1]


def test_what_a_workspaces_host_sees_opens_nothing_else(acme, neighbour):
    owner = acme.membership()
    neighbour.tenant.memberships.create(user=owner.user, email=owner.email, role=Role.OWNER)
    browser = Browser(acme.browser())
    browser.open("http://acme.testserver/settings/")
    seen = browser.hosts["acme.testserver"]
    for host, path in (("acme-two.testserver", "/settings/"), ("testserver", "/w/acme/settings/")):
        assert seen.get(path, HTTP_HOST=host).status_code == 302
    assert seen.get("/w/acme-two/settings/").status_code == 404

    [arrival] = [url for url in browser.trail if "/.arrive" in url]
    assert Browser(Client()).open(arrival).status_code == 403
    browser.open(arrival.replace("next=", "next=//elsewhere.example"))
    assert "elsewhere.example" not in browser.hosts


def test_a_non_member_gets_404_on_a_workspaces_host(acme, neighbour):
    for host in ("acme.testserver", "nowhere.testserver"):
        assert Browser(neighbour.browser()).open(f"http://{host}/").status_code == 404


def prove(workspace, records, name="Issues.Acme.example."):
    owner = workspace.browser()
    owner.post(workspace.url("settings/domain/"), {"name": name})
    claim = DomainClaim.objects.get(tenant=workspace.tenant)
    records[f"{claim.record_name}."] = claim.proof
    owner.post(workspace.url("settings/domain/verify/"))


def test_a_domain_serves_a_workspace_only_while_it_is_proved(acme, txt_records, mailoutbox):
    def status():
        return Browser(acme.browser()).open(f"{ROOTS['domain']}settings/").status_code

    owner, record = acme.browser(), "_freehold.issues.acme.example."
    owner.post(acme.url("settings/domain/"), {"name": "issues.acme.example"})
    txt_records[record] = "freehold-of-someone-else"
    assert "no TXT record" in owner.post(acme.url("settings/domain/verify/"), follow=True).text
    assert status() == 404
    prove(acme, txt_records)
    assert status() == 200

    txt_records[record] = None
    with acme.enter(), pytest.raises(Refused, match="no answer"):
        recheck_domains()
    assert status() == 200

    del txt_records[record]
    with acme.enter():
        recheck_domains()
    assert status() == 404
    assert "no longer used" in mailoutbox[-1].subject


def test_a_domain_goes_to_whoever_proved_it_last(acme, neighbour, txt_records):
    prove(acme, txt_records)
    prove(neighbour, txt_records)
    assert Tenant.objects.get(domain="issues.acme.example") == neighbour.tenant


@pytest.mark.parametrize("name", ["https://a.example/", "a..example", "10.0.0.1", "a.site.example"])
def test_a_name_that_is_no_domain_of_ones_own_is_refused(acme, configure, name):
    configure(SITE_URL="http://site.example")
    url = acme.url("settings/domain/")
    page = acme.browser().post(url, {"name": name}, HTTP_HOST="site.example")
    assert "invalid-feedback" in page.text


def test_the_site_hands_no_session_to_an_empty_domain(acme, configure):
    configure(RESOLVERS=["domain", "path"])
    assert acme.browser().get("/.vouch?kind=domain&name=").status_code == 404
