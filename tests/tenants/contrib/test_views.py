import pytest

from storage_backends.contrib.forms import DocumentForm
from tests.tenants.contrib.shop import Buyer, Order, Shelf

TEMPLATES = {
    "list": "{% for buyer in buyer_list %}{{ buyer }} {% endfor %}of {{ paginator.count }}",
    "detail": "{{ buyer.notes }}",
    "form": "{{ form }}",
    "confirm_delete": "{{ form }}",
}


@pytest.fixture
def browser(acme, settings):
    pages = {f"tests/buyer_{name}.html": text for name, text in TEMPLATES.items()}
    pages["tests/shelf_detail.html"] = "{{ shelf.label }}"
    loaders = [
        ("django.template.loaders.locmem.Loader", pages),
        "django.template.loaders.app_directories.Loader",
    ]
    engine = settings.TEMPLATES[0]
    options = engine["OPTIONS"] | {"loaders": loaders}
    settings.TEMPLATES = [engine | {"APP_DIRS": False, "OPTIONS": options}]
    return acme.browser()


def test_a_document_is_created_listed_changed_and_deleted(profile, acme, browser, inside):
    for name in "abc":
        assert (
            browser.post(acme.url("buyers/new/"), {"name": name, "email": name}).status_code == 302
        )
    assert browser.get(acme.url("buyers/?page=2")).text == "c of 3"
    edit = {"name": "b", "email": "b", "notes": "Noted"}
    assert browser.post(acme.url("buyers/2/edit/"), edit).url == "/buyers/2/"
    assert browser.get(acme.url("buyers/2/")).text == "Noted"
    assert browser.post(acme.url("buyers/2/delete/")).url == "/gone/2"
    for missing in ("buyers/2/", "buyers/two/", "buyers/?page=9"):
        assert browser.get(acme.url(missing)).status_code == 404


def test_a_url_may_name_the_group_and_key(acme, browser, inside):
    Shelf.objects.create(room="A", code="1", label="Top")
    assert browser.get(acme.url("shelves/A/1/")).text == "Top"
    assert browser.get(acme.url("shelves/B/1/")).status_code == 404


def test_a_race_that_validation_missed_comes_back_on_the_form(acme, browser, ann, monkeypatch):
    monkeypatch.setattr("storage_backends.contrib.editing.check_unique", lambda document: None)
    response = browser.post(acme.url("buyers/new/"), {"name": "x", "email": ann.email})
    assert isinstance(response.context["form"], DocumentForm)
    assert "already exists" in response.text


def test_a_protected_or_changed_document_is_not_deleted(acme, browser, ann):
    url = acme.url("buyers/1/delete/")
    assert "Someone else changed" in browser.post(url, {"revision": "old"}).text
    Order.objects.create(buyer=ann)
    assert "cannot be deleted while it has orders" in browser.post(url).text
    assert Buyer.objects.exists()
