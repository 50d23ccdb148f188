from datetime import date

import pytest
from django import forms
from django.core.exceptions import FieldError, ImproperlyConfigured
from django.core.files.uploadedfile import SimpleUploadedFile
from pydantic import ValidationError

from storage_backends import open_file
from storage_backends.contrib.forms import documentform_factory
from tests.tenants.contrib.shop import Buyer, BuyerForm, Order, Place, Shelf, Stage

BOB = {"name": "Bob", "email": "Bob@example.com"}
OrderForm = documentform_factory(Order, exclude=["token"])


def codes(form):
    return {name: [e.code for e in errors] for name, errors in form.errors.as_data().items()}


def shown(form):
    """Return what a browser would send back for a form that nobody touched."""
    values = {each.html_name: each.value() for each in form}
    return {name: each for name, each in values.items() if each is not None}


def test_every_kind_of_field_is_saved_and_comes_back_unchanged(profile, ann):
    data = {"tags": "a, b\r\nc", "days": ["tue"], "place": '{"city": "Oslo"}', "friends": [ann.id]}
    logo = {"logo": SimpleUploadedFile("logo.png", b"png")}
    BuyerForm(BOB | data | {"notes": "Long", "vip": "on"}, logo).save()
    bob = Buyer.objects.get(email="bob@example.com")
    assert (bob.tags, bob.days, bob.place) == (["a, b", "c"], {"tue"}, Place(city="Oslo"))
    assert (bob.friends, bob.vip, open_file(bob.logo).read()) == ((ann,), True, b"png")

    listed = Buyer.objects.all()[1]
    again = BuyerForm(shown(BuyerForm(instance=listed)), instance=listed)
    assert not again.has_changed()
    again.save()
    assert Buyer.objects.get(pk=bob.pk) == bob.model_copy(update={"revision": listed.revision})
    assert "logo-clear" in str(again)
    assert BuyerForm(BOB | {"logo-clear": "on"}, instance=listed).save().logo is None


def test_fields_follow_the_class_and_meta(ann):
    assert not {"id", "password", "revision"} & BuyerForm().fields.keys()
    name = BuyerForm().fields["name"]
    assert (name.label, name.help_text, name.max_length) == ("Full name", "As on the order", 20)
    options = {"labels": {"total": "Sum"}, "widgets": {"stage": forms.RadioSelect}}
    form = documentform_factory(Order, fields=["total", "stage", "buyer"], **options)()
    assert [each.label for each in form] == ["Sum", "Stage", "Buyer"]
    assert 'min="0"' in str(form["total"])
    assert form["stage"].value() == "draft"
    assert ("sent", "Sent out") in form.fields["stage"].choices
    assert '<option value="1">Ann</option>' in str(form["buyer"])


@pytest.mark.parametrize(
    ("meta", "error"),
    [
        ({}, ImproperlyConfigured),
        ({"fields": "name"}, TypeError),
        ({"fields": ["nme"]}, FieldError),
        ({"fields": ["password"]}, FieldError),
        ({"exclude": ["vpi"]}, FieldError),
    ],
)
def test_a_mistaken_meta_is_refused(meta, error):
    with pytest.raises(error):
        documentform_factory(Buyer, **meta)


def test_choices_are_the_active_tenants_and_can_be_narrowed(ann, neighbour):
    data = {"buyer": ann.id, "stage": "sent", "total": "1.50", "placed": "2020-01-01"}
    assert OrderForm(data).save().stage is Stage.SENT
    narrowed = OrderForm(data)
    narrowed.fields["buyer"].queryset = Buyer.objects.none()
    assert (
        codes(narrowed) == codes(OrderForm(data | {"buyer": "x"})) == {"buyer": ["invalid_choice"]}
    )
    assert "Ann" not in str(narrowed)
    with neighbour.enter():
        assert "Ann" not in str(OrderForm())
        assert not OrderForm(data).is_valid()


def test_a_validator_sees_all_the_new_values_together(ann):
    order = Order.objects.create(buyer=ann, due=date(2020, 2, 1))
    data = shown(OrderForm(instance=order)) | {"placed": "2021-01-01"}
    errors = OrderForm(data, instance=order).non_field_errors()
    assert errors == ["It cannot be due before it is placed."]
    assert OrderForm(data | {"due": "2021-02-01"}, instance=order).save().due == date(2021, 2, 1)


def test_the_caller_completes_a_document_that_is_not_committed(ann):
    order = documentform_factory(Order, fields=["total"])({"total": "3"}).save(commit=False)
    with pytest.raises(ValidationError, match="buyer"):
        order.save()
    order.buyer = ann
    order.save()
    assert ann.orders.get().total == 3


def test_a_validator_that_waits_for_the_callers_fields_is_reported_too(ann):
    form = documentform_factory(Order, fields=["due"])({"due": "1999-01-01"})
    assert form.is_valid()
    with form.reporting():
        form.instance.buyer = ann
        form.save()
    assert form.non_field_errors() == ["It cannot be due before it is placed."]


def test_a_duplicate_is_an_error_of_its_field_even_in_a_race(profile, ann):
    form = BuyerForm({"name": "Other", "email": "ANN@example.com"})
    assert form.errors == {"email": ["Buyer with this Email already exists."]}
    assert codes(BuyerForm({"email": ann.email})) == {"name": ["required"], "email": ["unique"]}
    first, second = BuyerForm(BOB), BuyerForm(BOB)
    assert second.is_valid()
    first.save()
    with second.reporting():
        second.save()
    assert second.errors == form.errors


def test_a_conflict_is_reported_and_sending_again_overwrites(profile, ann):
    data = shown(BuyerForm(instance=ann)) | {"name": "Mine"}
    Buyer.objects.update(name="Theirs")
    form = BuyerForm(data, instance=Buyer.objects.get())
    assert codes(form) == {"__all__": ["conflict"]}
    assert "Full name" in form.non_field_errors()[0]
    assert BuyerForm(shown(form), instance=Buyer.objects.get()).save().name == "Mine"

    late = BuyerForm(BOB, instance=ann)
    with late.reporting():
        late.save()
    assert codes(late) == {"__all__": ["conflict"]}


def test_a_key_is_free_to_choose_once(inside):
    form = documentform_factory(Shelf, fields="__all__")
    shelf = form({"room": "A", "code": "1"}).save()
    assert codes(form({"room": "A", "code": "1"})) == {"code": ["unique"]}
    assert form({"room": "B", "code": "2", "label": "x"}, instance=shelf).save().pk == ("A", "1")
