"""Who may read the console, and who may act. The permission matrix covers each route."""

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client

from tenants import Tenant
from tenants.accounts import update_profile
from tenants.moves.actions import start_move
from tenants.workspaces.accounts import Accounts
from tests.support.shelf.ledger.models import Invoice

pytestmark = pytest.mark.django_db


class WithSecondFactor(Accounts):
    second_factor_url = "/two-factor/"


def staff(*codenames):
    user = User.objects.create_user("-".join(["staff", *codenames]), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    browser = Client()
    browser.force_login(user)
    return browser


def test_staff_need_one_permission_to_read_and_another_to_act(acme):
    page = f"/console/tenants/tenant/{acme.tenant.pk}/"
    for browser in (staff(), staff("suspend_tenant")):
        assert browser.get(page, follow=True).status_code == 403
        assert browser.post(f"{page}suspend/", follow=True).status_code == 403
    assert staff("view_console").post(f"{page}suspend/").status_code == 403
    assert not Tenant.objects.get().suspended
    staff("view_console", "suspend_tenant").post(f"{page}suspend/")
    assert Tenant.objects.get().suspended


def test_only_what_an_operator_may_do_is_offered(acme):
    def offered(browser):
        pages = [
            "",
            f"tenants/tenant/{acme.tenant.pk}/",
            "tenants/move/",
            "tenants_operations/price/",
        ]
        text = "".join(browser.get(f"/console/{page}").text for page in pages)
        return {
            mark for mark in ("/suspend/", '/move/">Move<', "/cancel/", "_save") if mark in text
        }

    start_move(acme.tenant, "gold")
    assert offered(staff("view_console")) == set()
    assert offered(staff("view_console", "suspend_tenant", "set_prices")) == {"/suspend/", "_save"}
    assert offered(staff("view_console", "move_tenant")) == {'/move/">Move<', "/cancel/"}


def test_a_second_factor_is_required_where_the_project_has_one(configure):
    browser = staff("view_console")
    configure(ACCOUNTS=WithSecondFactor)
    page = browser.get("/console/", follow=True)
    assert (page.status_code, 'href="/two-factor/"' in page.text) == (403, True)
    configure(CONSOLE_SECOND_FACTOR=False)
    assert browser.get("/console/").status_code == 200
    configure(CONSOLE_SECOND_FACTOR=True)
    update_profile(User.objects.get(), has_second_factor=True)
    assert browser.get("/console/").status_code == 200


def test_the_console_says_what_blocks_a_deletion(acme):
    Invoice.objects.create(protect=acme.tenant)
    page = staff("view_console").get(f"/console/tenants/tenant/{acme.tenant.pk}/")
    assert "still needed by 1 invoice" in page.text
