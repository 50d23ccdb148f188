from datetime import date, timedelta
from decimal import Decimal
from functools import partial

import pytest
from django.test import Client
from django.utils.timezone import localdate
from invoices.actions import issue
from invoices.documents import MAX_LINES, Customer, Invoice
from invoices.tasks import remind_overdue

from tenants import Role

LINE = {"description": "Design <b>", "quantity": "1.5", "price": "10.01"}


@pytest.fixture
def bill(workspace):
    """Issue an invoice for 15.02 to customer 1."""
    with workspace.enter():
        Customer.objects.create(name="Example Bakery", email="bakery@example.com")

    def issue_one(**fields):
        with workspace.enter():
            return issue([LINE], customer=1, **fields)

    return issue_one


def test_a_customer_has_a_unique_email_and_is_kept_while_invoiced(workspace, bill):
    browser = workspace.browser()
    twin = {"name": "Twin", "email": "BAKERY@example.com"}
    assert "already exists" in browser.post(workspace.url("customers/new/"), twin).text
    assert list(workspace.api().post(workspace.url("api/customers/"), twin).json()) == ["email"]
    bill()
    assert browser.post(workspace.url("customers/1/delete/")).context["form"].errors
    assert "Example Bakery" in browser.get(workspace.url("customers/")).text


def test_a_form_that_is_refused_or_sent_twice_takes_no_number(workspace, bill):
    post = partial(workspace.browser().post, workspace.url("invoices/new/"), follow=True)
    form = {"nonce": "n", "customer": 1, "due": "2030-01-01"}
    form |= {"form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 0, "form-1-quantity": 1}
    assert "required" in post(form).text
    form |= {f"form-0-{name}": value for name, value in LINE.items()}
    assert "greater than" in post(form | {"form-0-price": "-1"}).text
    for _ in range(2):
        page = post(form).text
        assert "INV-0001" in page
        assert "€15.02" in page
    assert bill().number == 2


def test_the_overview_lists_unpaid_by_due_date_and_revenue_by_month(workspace, bill):
    for days in (9, -3, 4, 1):
        bill(due=localdate() + timedelta(days))
    for paid in (date(2024, 1, 5), date(2024, 3, 1), date(2024, 1, 31)):
        bill(status="paid", paid=paid)
    workspace.browser().post(workspace.url("invoices/4/settle/"), {"void": ""})
    shown = workspace.browser(Role.VIEWER).get(workspace.url()).context
    with workspace.enter():
        assert [invoice.number for invoice in shown["invoice_list"]] == [2, 3, 1]
    assert shown["figures"]["Overdue"] == {"count": 1, "sum": Decimal("15.02")}
    assert shown["months"] == [
        {"month_paid": date(2024, 3, 1), "sum": Decimal("15.02")},
        {"month_paid": date(2024, 1, 1), "sum": Decimal("30.04")},
    ]


def test_the_api_issues_an_invoice_once_and_pays_it_once(workspace, bill):
    post = partial(workspace.api().post, content_type="application/json")
    url, new = workspace.url("api/invoices/"), {"customer": 1, "lines": [LINE] * MAX_LINES}
    for wrong in ({"customer": 2}, {"lines": []}, {"lines": [LINE | {"quantity": 0}]}):
        assert list(post(url, new | wrong).json()) == list(wrong)
    first = post(url, new, headers={"Idempotency-Key": "k"}).json()
    with workspace.enter():
        Customer.objects.update(name="Renamed meanwhile")
    again = post(url, new, headers={"Idempotency-Key": "k"}).json()
    assert (first["number"], first["total"], first) == (1, "450.60", again)
    assert [post(f"{url}1/pay/").status_code for _ in range(2)] == [200, 409]
    assert [each["status"] for each in workspace.api().get(url).json()["results"]] == ["paid"]
    assert workspace.api(Role.VIEWER).post(url).status_code == 403


def test_the_payment_link_opens_one_invoice_to_anyone(workspace, neighbour, bill):
    link, visitor = f"pay/{bill().token}/", Client()
    assert "Design &lt;b&gt;" in visitor.get(workspace.url(link)).text
    assert visitor.get(workspace.url(f"{link}pdf/")).content.startswith(b"%PDF")
    assert "Thank you" in visitor.post(workspace.url(link), follow=True).text
    assert visitor.get(neighbour.url(link)).status_code == 404
    assert visitor.get(workspace.url("invoices/1/")).status_code == 302


def test_an_overdue_invoice_gets_one_reminder_a_week(workspace, bill, worker, mailoutbox):
    today = localdate()
    late = bill(due=today - timedelta(20), reminded=today - timedelta(7))
    bill(due=today - timedelta(20), reminded=today - timedelta(6))
    bill(due=today)
    for _ in range(2):
        with workspace.enter():
            remind_overdue()
        worker.run()
    [mail] = mailoutbox
    assert mail.to == ["bakery@example.com"]
    assert f"http://localhost:8000/w/acme/pay/{late.token}/" in mail.body


def test_invoicing_goes_on_through_a_live_move(workspace, bill, worker):
    link = workspace.url(f"pay/{bill().token}/")
    issued = [1]
    workspace.move("gold", meanwhile=lambda: issued.append(bill().number))
    assert len(issued) > 2
    assert [*issued, bill().number] == list(range(1, len(issued) + 2))
    assert "Thank you" in Client().post(link, follow=True).text
    with workspace.enter():
        assert Invoice.objects.unpaid().count() == len(issued)
