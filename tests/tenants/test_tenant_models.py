"""A project's own ORM models, built on TenantModel."""

from operator import itemgetter, methodcaller

import pytest
from django.core.management import call_command
from django.db import models, transaction
from django.db.models import Count, Value
from django.forms import modelform_factory
from django.test.utils import isolate_apps
from django.views.generic import ListView

from storage_backends import NoTenant, WrongTenant
from tenants import TenantManager, TenantModel, TenantQuerySet, unscoped
from tests.support.commands import tenant_command
from tests.support.shelf.ledger.models import Customer, Order

# Built at import time, with no tenant.
OrderForm = modelform_factory(Order, fields=["customer", "copies"])
CustomerForm = modelform_factory(Customer, fields="__all__")


class Customers(ListView):
    queryset = Customer.objects.order_by("name")[:10]


def fill(workspace, name):
    with workspace.enter():
        customer = Customer.objects.create(name=name)
        Order.objects.create(customer=customer).copies.add(customer)
    return customer


@pytest.fixture
def ours(acme):
    return fill(acme, "ours")


@pytest.fixture
def theirs(neighbour):
    return fill(neighbour, "theirs")


def names(rows):
    return sorted(row.name for row in rows)


def test_every_use_needs_a_tenant(ours):
    for use in (
        lambda: list(Customer.objects.all()),
        Customer.objects.count,
        lambda: Customer.objects.update(name="x"),
        Order.objects.all().delete,
        lambda: Customer.objects.create(name="x"),
        lambda: Customer.objects.bulk_create([Customer(name="x")]),
        ours.order_set.exists,
        ours.save,
        ours.delete,
    ):
        # A savepoint, since Django takes any error in a write as the transaction's.
        with pytest.raises(NoTenant), transaction.atomic():
            use()


def test_reads_and_writes_keep_to_the_active_tenant(acme, ours, theirs):
    with acme.enter():
        Customer(name="saved").save()
        Customer.objects.bulk_create([Customer(name="bulk")])
        assert Customer.objects.get_or_create(name="theirs")[1]
        assert Customer.objects.aggregate(all=Count("pk")) == {"all": 4}
        assert not Customer.objects.filter(pk=theirs.pk).update(name="taken")
        [order] = Order.objects.select_related("customer").prefetch_related("copies")
        assert names(order.copies.all()) == ["ours"]
        assert Order.objects.update(customer=ours) == Order.objects.bulk_update(
            [order], ["customer"]
        )
        Order.objects.all().delete()
        Customer.objects.all().delete()
    with unscoped():
        assert (names(Customer.objects.all()), Order.objects.count()) == (["theirs"], 1)


def test_anothers_row_cannot_be_changed_read_or_pointed_at(acme, neighbour, ours, theirs):
    with neighbour.enter():
        their_order, their_member = Order.objects.get(), neighbour.membership()
    upsert = {"update_conflicts": True, "update_fields": ["name"]}
    with acme.enter():
        order, forged = Order.objects.get(), Customer(pk=theirs.pk, name="taken")
        for use in (
            theirs.save,
            theirs.delete,
            forged.save,
            forged.delete,
            Customer(pk=theirs.pk).refresh_from_db,
            Customer(tenant=neighbour.tenant).save,
            lambda: list(Customer.objects.raw("SELECT * FROM ledger_customer")),
            lambda: Customer.objects.bulk_update([theirs], ["name"]),
            lambda: Customer.objects.bulk_create([forged], unique_fields=["pk"], **upsert),
            lambda: Customer.objects.bulk_create([Customer()], unique_fields=["name"], **upsert),
            lambda: Customer.objects.update(tenant=neighbour.tenant),
            Order(customer=theirs).save,
            Order(customer=ours, clerk=their_member).save,
            lambda: Order.objects.bulk_create([Order(customer_id=theirs.pk)]),
            lambda: Order.objects.update(customer=theirs),
            lambda: Order.objects.update(customer_id=Value(theirs.pk)),
            lambda: order.copies.add(theirs.pk),
            lambda: theirs.copied.add(order),
            their_order.copies.clear,
            lambda: ours.order_set.add(their_order),
        ):
            with pytest.raises(WrongTenant), transaction.atomic():
                use()


def test_querysets_built_at_import_take_the_tenant_when_run(acme, neighbour, ours, theirs):
    for workspace, own, other in ((acme, ours, theirs), (neighbour, theirs, ours)):
        with workspace.enter():
            assert names(Customers().get_queryset()) == [own.name]
            assert not OrderForm({"customer": other.pk}).is_valid()
            order = OrderForm({"customer": own.pk, "copies": [own.pk]}).save()
            assert order.tenant == workspace.tenant
            assert "already exists" in str(CustomerForm({"name": own.name}).errors)
            assert CustomerForm({"name": other.name}).is_valid()


def test_cached_rows_are_not_served_to_the_next_tenant(acme, neighbour, ours):
    kept = Customer.objects.values("name")
    with acme.enter():
        assert kept
    with neighbour.enter():
        for use in (list, len, bool, itemgetter(0), methodcaller("count"), methodcaller("exists")):
            with pytest.raises(WrongTenant):
                use(kept)


def test_unscoped_opens_every_tenant_until_one_is_entered(acme, ours, theirs):
    with unscoped():
        assert names(Customer.objects.all()) == ["ours", "theirs"]
        theirs.save()
        with pytest.raises(WrongTenant):
            Order(tenant=acme.tenant, customer=theirs).save()
        with acme.enter():
            assert names(Customer.objects.all()) == ["ours"]


def test_rows_are_dumped_loaded_and_deleted_with_their_workspace(ours, theirs, tmp_path):
    call_command("dumpdata", "ledger", output=str(tmp_path / "all.json"), verbosity=0)
    with unscoped():
        Order.objects.all().delete()
    call_command("loaddata", tmp_path / "all.json", verbosity=0)
    tenant_command("delete", "acme", "--confirm", "acme", "--now")
    with unscoped():
        assert (
            names(Order.objects.get().copies.all()) == names(Customer.objects.all()) == ["theirs"]
        )


@isolate_apps("tests.support.shelf.ledger")
def test_check_refuses_a_manager_that_is_not_scoped():
    class Own(TenantQuerySet):
        pass

    class Leaky(TenantModel):
        everything = models.Manager()
        own = TenantManager.from_queryset(Own)()

        class Meta:
            app_label = "ledger"

    errors = [error.msg for error in Leaky.check() if error.id == "tenants.E120"]
    assert errors == ["The manager 'everything' is not scoped."]
