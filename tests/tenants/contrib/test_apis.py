import pytest
from django.test import Client

from tenants import Role
from tenants.testing import assert_num_store_calls
from tests.tenants.contrib.shop import Buyer, Order


@pytest.fixture
def send(acme):
    client = acme.api()
    client.handler.enforce_csrf_checks = True

    def send(method, path, data=None):
        call = getattr(client, method)
        return call(acme.url(f"api/{path}"), data, content_type="application/json")

    return send


def test_a_viewset_creates_changes_and_deletes(profile, send, ann):
    body = {
        "name": "Bob",
        "email": "B@x",
        "days": ["mon"],
        "friends": [1],
        "place": {"city": "Ely"},
    }
    made = send("post", "buyers/", body).json()
    assert made.items() >= (body | {"id": 2, "email": "b@x", "logo": None}).items()
    assert "password" not in made
    assert send("put", "buyers/2/", made | {"notes": "New"}).json()["notes"] == "New"
    assert send("patch", "buyers/2/", {"revision": made["revision"]}).status_code == 409
    assert send("patch", "buyers/2/", {"vip": True}).json()["notes"] == "New"
    order = send("post", "orders/", {"buyer": 2, "total": "1.5", "placed": "1999-01-01"}).json()
    expected = {"buyer": 2, "total": "1.50", "stage": "draft", "placed": "2020-01-01"}
    assert order.items() >= expected.items()
    statuses = [send("delete", path).status_code for path in ("buyers/2/", "orders/1/") * 2]
    assert statuses == [409, 204, 204, 404]
    assert send("get", "buyers/two/").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("buyers/", {"name": "x", "email": "ANN@example.com"}, "email"),
        ("buyers/", {"name": "x"}, "email"),
        ("buyers/", {"name": "x", "email": "x", "place": {"town": 1}}, "place"),
        ("orders/", {"buyer": 9}, "buyer"),
        ("orders/", {"buyer": "x"}, "buyer"),
        ("orders/", {"buyer": 1, "total": "-1"}, "total"),
        ("orders/", {"buyer": 1, "due": "2000-01-01"}, "non_field_errors"),
    ],
)
def test_bad_input_is_an_error_of_its_field(send, ann, path, body, field):
    response = send("post", path, body)
    assert (response.status_code, list(response.json())) == (400, [field])


def test_a_token_keeps_to_its_role_and_workspace(acme, neighbour, ann):
    url = acme.url("api/buyers/")
    assert acme.api(Role.VIEWER).get(url).status_code == 200
    assert acme.api(Role.VIEWER).post(url).status_code == 403
    assert neighbour.api().get(url).status_code == 404
    assert neighbour.api().get(neighbour.url("api/buyers/")).json()["results"] == []
    assert Client().get(url).status_code == acme.browser().get(url).status_code == 401


def test_a_list_is_paged_with_no_read_for_each_document(acme, send, inside):
    buyers = Buyer.objects.bulk_create(Buyer(name=n, email=n, notes=n) for n in "abcde")
    Order.objects.bulk_create(Order(buyer=each) for each in buyers)
    with assert_num_store_calls(1):
        first = send("get", "buyers/", {"limit": 3}).json()
    second = acme.api().get(first["next"]).json()
    assert [each["notes"] for each in first["results"] + second["results"]] == list("abcde")
    assert second["next"] is None
    assert send("get", "buyers/", {"cursor": "bad"}).status_code == 400
    with assert_num_store_calls(3, exact=False):
        page = send("get", "orders/", {"page": 3}).json()
    assert (page["count"], [each["buyer"] for each in page["results"]]) == (5, [5])


def test_ninja_pages_by_cursor_or_by_offset(send, inside):
    Buyer.objects.bulk_create(Buyer(name=name, email=name) for name in "abc")
    for path in ("ninja/cursor", "ninja/async"):
        cursor = send("get", path, {"limit": 2}).json()["next"]
        assert send("get", path, {"cursor": cursor}).json() == {
            "items": [{"name": "c"}],
            "next": None,
        }
    assert send("get", "ninja/offset", {"offset": 2}).json() == {
        "items": [{"name": "c"}],
        "count": 3,
    }
