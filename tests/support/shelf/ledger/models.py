# ruff: noqa: DJ008 (nothing shows these rows)
from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models

from tenants import TenantModel


def link(to, on_delete, **options):
    return models.ForeignKey(to, on_delete, null=True, related_name="+", **options)


def archive():
    return Organisation.objects.get_or_create(tenant=None)[0].pk


class Remark(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    object_id = models.IntegerField()
    about = GenericForeignKey()


class Organisation(models.Model):
    tenant = models.OneToOneField("tenants.Tenant", models.CASCADE, null=True)
    remarks = GenericRelation(Remark)


class Invoice(models.Model):
    """It has a key for each rule, and a test fills those that it is about."""

    cascade = link("tenants.Tenant", models.CASCADE)
    protect = link("tenants.Tenant", models.PROTECT)
    restrict = link("tenants.Tenant", models.RESTRICT)
    do_nothing = link("tenants.Tenant", models.DO_NOTHING)
    unconstrained = link("tenants.Tenant", models.DO_NOTHING, db_constraint=False)
    set_null = link("tenants.Tenant", models.SET_NULL)
    set_default = link("tenants.Tenant", models.SET_DEFAULT, default=None)
    archived = link(Organisation, models.SET(archive))
    organisation = link(Organisation, models.PROTECT)
    member = link("tenants.Membership", models.PROTECT)
    signatory = link("tenants.Membership", models.DO_NOTHING)
    token = link("tenants.ApiToken", models.PROTECT)
    invitation = link("tenants_workspaces.Invitation", models.RESTRICT)
    placement = link("tenants.Placement", models.PROTECT)
    shared_with = models.ManyToManyField("tenants.Tenant", related_name="+")


class Customer(TenantModel):
    name = models.CharField(max_length=20)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_of_a_name")]


class Order(TenantModel):
    customer = models.ForeignKey(Customer, models.RESTRICT)
    copies = models.ManyToManyField(Customer, related_name="copied", blank=True)
    clerk = link("tenants.Membership", models.CASCADE, blank=True)
