import io
import json

import factory
import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from storage_backends import open_file, save_file
from tenants import Role, current_member
from tenants.testing import TestCase, assert_num_store_calls
from tests.tenants.contrib import shop
from tests.tenants.contrib.shop import Buyer, Order


class BuyerFactory(factory.django.DjangoModelFactory):
    name = "Ann"
    email = factory.Sequence("buyer{}@example.com".format)

    class Meta:
        model = Buyer
        django_get_or_create = ["email"]


class VipFactory(BuyerFactory):
    vip = True


class OrderFactory(factory.django.DjangoModelFactory):
    buyer = factory.SubFactory(VipFactory)

    class Meta:
        model = Order


class EachTestHasItsOwnWorkspace(TestCase):
    role = Role.ADMIN
    freehold = {"WORKSPACE_URLCONF": shop.__name__}

    @classmethod
    def setUpTestData(cls):
        cls.order = OrderFactory()

    def setUp(self):
        self.link = reverse("pay", args=[self.order.token])

    def test_urls_are_the_workspaces_before_and_after_a_request(self):
        self.assertContains(self.client.get(reverse("workspace_admin:index")), "Orders")
        assert reverse("pay", args=[self.order.token]) == self.link
        assert current_member().role is Role.ADMIN
        self.order.delete()

    def test_data_is_made_afresh_and_survives_a_move(self):
        self.workspace.move("gold")
        self.client.post(self.link)
        with self.assertNumStoreCalls(1):
            assert Order.objects.get(pk=1).stage == "sent"
        with self.neighbour.enter():
            self.assertQuerySetEqual(Order.objects.all(), [])
        Order.objects.all().delete()


def test_factory_boys_django_factory_builds_and_creates(inside):
    assert not OrderFactory.build().revision
    assert [each.buyer.vip for each in OrderFactory.create_batch(2)] == [True, True]
    assert BuyerFactory(email="x") == BuyerFactory(email="x")


def test_a_wrong_number_of_calls_fails_and_lists_them(profile, ann):
    failure = pytest.raises(AssertionError, match=r"Expected at most 0 .* 1 get")
    with failure, assert_num_store_calls(0, exact=False):
        ann.refresh_from_db()
    with pytest.raises(AssertionError, match="none"), assert_num_store_calls(1):
        pass


def test_a_dump_loads_whole_into_another_workspace(profile, ann, neighbour, tmp_path):
    bob = BuyerFactory(friends=[ann], logo=save_file(ContentFile(b"png")), password="secret")
    Buyer.objects.filter(pk=ann.pk).update(friends=[bob])
    order = OrderFactory(buyer=bob, total="1.50")
    call_command(
        "dumpdocuments", "acme", "tests.Order", "tests.buyer", stdout=(out := io.StringIO())
    )
    (tmp_path / "shop.json").write_text(out.getvalue())
    for _ in range(2):
        call_command("loaddocuments", "acme-two", tmp_path / "shop", stdout=io.StringIO())
    with neighbour.enter():
        copy = Order.objects.get(token=order.token).buyer
        assert (open_file(copy.logo).read(), copy.password) == (b"png", bob.password)
        assert (copy.friends[0].notes, copy.friends[0].friends_ids) == ("Likes tea", [copy.id])
        assert BuyerFactory().id == 3


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"model": "tests.nothing", "fields": {}}, "names no document class"),
        ({"model": "tests.buyer", "fields": {"nme": "x"}}, "no field 'nme'"),
        ({"model": "tests.buyer", "fields": {"name": "x"}}, "entry 2: email: missing"),
        ({"fields": {}}, "entry 2 is not JSON of the form"),
    ],
)
def test_a_faulty_fixture_is_named_and_saves_nothing(inside, tmp_path, entry, message):
    good = {"model": "tests.buyer", "pk": 7, "fields": {"name": "x", "email": "x"}}
    (tmp_path / "bad.json").write_text(json.dumps([good, entry]))
    with pytest.raises(CommandError, match=message):
        call_command("loaddocuments", "acme", tmp_path / "bad.json")
    assert not Buyer.objects.exists()
