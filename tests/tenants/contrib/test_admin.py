import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tenants import Role
from tenants.workspaces import admin
from tests.tenants.contrib.shop import Buyer, Order, OrderLine, Shelf, Stage, site

NEW = {"buyer": 1, "stage": "draft", "total": "1", "placed": "2020-01-01"}


@pytest.fixture
def visit(acme):
    browser = acme.browser(Role.ADMIN)

    def visit(path, data=None):
        url = acme.url(f"admin/tests/{path}")
        return browser.get(url) if data is None else browser.post(url, data, follow=True)

    return visit


def lines(*rows, initial=0):
    data = {f"lines-{n}-{k}": v for n, row in enumerate(rows) for k, v in row.items()}
    return data | {"lines-TOTAL_FORMS": len(rows), "lines-INITIAL_FORMS": initial}


def listed(response):
    return [row["address"] for row in response.context["rows"]]


def test_every_page_is_for_the_workspaces_own_admins(acme, neighbour, ann):
    for pattern in site.urls[0]:
        url = acme.url(f"admin/{pattern.pattern}".replace("<str:address>", "1"))
        assert acme.browser(Role.MEMBER).get(url).status_code == 403
        assert neighbour.browser().get(url).status_code == 404
    assert "Buyers" in acme.browser(Role.ADMIN).get(acme.url("admin/")).text
    assert listed(neighbour.browser().get(neighbour.url("admin/tests/buyer/"))) == []


def test_a_list_filters_searches_sorts_and_pages(profile, visit, ann):
    bob = Buyer.objects.create(name="<b>Bob", email="bob@example.com", vip=True, tags=["x"])
    for buyer, total in [(ann, 3), (bob, 10), (ann, 2), (ann, 1)]:
        Order.objects.create(buyer=buyer, total=total)
    Order.objects.filter(pk=3).update(stage=Stage.SENT, placed=timezone.localdate())
    expected = {
        "order/?p=2": "4",
        "order/?o=-doubled": "213",
        "order/?o=token": "123",
        "order/?stage__is=sent": "3",
        "order/?stage__is=nonsense": "",
        "order/?placed__is=month": "3",
        "order/?buyer__is=1&o=total&due__is=_n": "431",
        "buyer/?q=BO": "2",
        "buyer/?q=ann@example.com": "1",
        "buyer/?vip__is=True": "2",
        "buyer/?tags__is=x&email__is=": "2",
    }
    assert {path: "".join(listed(visit(path))) for path in expected} == expected
    assert "<td>&lt;b&gt;Bob</td>" in visit("order/").text
    assert "<td>Sent out</td>" in visit("order/").text


def test_a_list_spans_groups_and_takes_the_classs_search_and_a_filter_class(visit, inside):
    for room, label in [("101", "Poetry"), ("102", "Plays"), ("201", "Poems")]:
        Shelf.objects.create(room=room, code="a", label=label)
    assert sorted(listed(visit("shelf/?q=poe&floor="))) == ["101,a", "201,a"]
    assert listed(visit("shelf/?q=poe&floor=1")) == ["101,a"]


def test_a_parent_and_its_inlines_are_saved_together_or_not_at_all(profile, acme, visit, ann):
    assert "already exists" in visit("order/add/", NEW | lines({"text": "a"}, {"text": "a"})).text
    assert not Order.objects.exists()
    assert (
        "Saved “Order 1”" in visit("order/add/", NEW | lines({"text": "a"}, {"text": "b"}, {})).text
    )
    token = Order.objects.get().token
    rows = [{"document_key": 1, "text": "a", "DELETE": "on"}, {"document_key": 2, "text": "c"}]
    visit("order/1/change/", NEW | {"token": "ignored"} | lines(*rows, {"text": "d"}, initial=2))
    assert [each.text for each in Order.objects.get(token=token).lines] == ["c", "d"]
    assert str(token) in visit("order/1/change/").text
    assert acme.tenant.audit_events.first().summary == "Changed 1 order in the admin"


def test_an_inline_cannot_reach_another_parents_child(visit, ann):
    first, _ = (Order.objects.create(buyer=ann) for _ in range(2))
    first.lines.create(text="Theirs")
    response = visit("order/2/change/", NEW | lines({"document_key": 1, "text": "x"}, initial=1))
    assert "Someone else deleted" in response.text
    assert OrderLine.objects.get().text == "Theirs"


def test_a_conflict_and_a_file_are_on_the_form(visit, ann):
    data = {"name": "Ann", "email": ann.email, "revision": ann.revision}
    visit("buyer/1/change/", data | {"logo": SimpleUploadedFile("a.svg", b"<svg>")})
    assert "Someone else changed" in visit("buyer/1/change/", data).text
    assert "buyer/1/file/logo/" in visit("buyer/1/change/").text
    assert visit("buyer/1/file/logo/").getvalue() == b"<svg>"
    assert visit("buyer/1/file/email/").status_code == 404


def test_actions_and_deletion_apply_to_the_selected(visit, ann):
    for _ in range(2):
        Order.objects.create(buyer=ann).lines.create(text="x")
    visit("order/", {"action": "send", "_selected_action": [2]})
    assert [each.stage for each in Order.objects] == [Stage.DRAFT, Stage.SENT]
    assert "while it has orders" in visit("buyer/1/delete/", {"post": "yes"}).text
    chosen = {"action": "delete_selected", "_selected_action": [1, 2]}
    assert "order lines are deleted too" in visit("order/", chosen).text
    assert "Deleted 2 orders" in visit("order/", chosen | {"post": "yes"}).text
    assert not OrderLine.objects.exists()


def test_any_key_has_a_page_and_permission_hooks_hold(acme, visit, inside):
    for code in ("a/b,c?", "..", "", "_n", "é %41"):
        Shelf.objects.create(room="A", code=code, label="locked")
    for row in visit("shelf/").context["rows"]:
        browser = acme.browser()
        assert browser.get(row["url"]).context["title"] == row["title"]
        assert browser.post(row["url"], {"label": "x"}).status_code == 403
        assert browser.post(row["url"].replace("change", "delete"), {"post": 1}).status_code == 403
    assert visit("shelf/A/change/").status_code == visit("order/x/change/").status_code == 404


def test_an_option_that_would_be_ignored_is_refused():
    with pytest.raises(ImproperlyConfigured, match="has no date_hierarchy"):
        type("Mine", (admin.ModelAdmin,), {"date_hierarchy": "placed"})
    with pytest.raises(ImproperlyConfigured, match="has no has_delete_permission"):
        type("Mine", (admin.TabularInline,), {"has_delete_permission": lambda *args: False})
