import re
from datetime import UTC, datetime, timedelta, timezone
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import pytest
from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import HttpResponseError
from azure.data.tables import TableClient
from hypothesis import given
from hypothesis import strategies as st

from storage_backends.slots import SLOTS
from storage_backends.tables import TablesPlacement
from tenants import Refused, Role, Tenant
from tenants.background.tasks import resend_lost_jobs
from tenants.models import Job, Membership, Placement
from tenants.moves.actions import start_move
from tenants.operations.models import ValetKey
from tenants.operations.valet import keys, signing
from tenants.provisioning import admins
from tenants.testing.azurite import KEY
from tests.tenants.operations.usage import Memo, home

CREDENTIAL = AzureNamedKeyCredential("account", KEY)
TABLE = TableClient("https://account.table.example", "tenants", credential=CREDENTIAL)


def terms(url):
    return dict(parse_qsl(urlsplit(url).query))


def ids(width):
    # Mostly ids that differ in their last places, and so sort side by side.
    near = st.text("0f", min_size=2, max_size=2).map(lambda end: end.rjust(width, "a"))
    return near | st.text("0123456789abcdef", min_size=width, max_size=width)


@given(st.lists(st.tuples(ids(32), ids(12)), min_size=2, max_size=8, unique=True))
def test_signed_range_holds_all_of_one_placement_and_nothing_of_another(pairs):
    """https://github.com/Azure/Azurite/issues/726"""
    mine, *others = (TablesPlacement(id, None, table=TABLE, tenant=tenant) for tenant, id in pairs)
    key = ValetKey(
        placement=Placement(engine="tables", isolation="shared_table"),
        expires=datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=2))),
    )
    signed = terms(signing.signed_url(key, TABLE, mine.key_prefix, CREDENTIAL))

    def inside(placement):
        return {signed["spk"] <= placement.partition(slot)._key <= signed["epk"] for slot in SLOTS}

    assert inside(mine) == {True}
    assert all(inside(other) == {False} for other in others)
    assert (signed["sp"], signed["spr"], signed["se"]) == ("r", "https", "2030-01-01T10:00:00Z")


@pytest.fixture
def issue(worker):
    def issue(workspace):
        browser = workspace.browser(Role.ADMIN)
        form = {"purpose": "A report", "minutes": 5}
        page = browser.post(workspace.url("settings/direct-access/"), form)["Location"]
        assert "Signing your key" in browser.get(page).text
        worker.run()
        assert "sig=" not in str(list(ValetKey.objects.values()))
        assert workspace.browser(Role.OWNER).get(page).status_code == 404
        url = unescape(re.search(r"readonly>(.*?)</textarea>", browser.get(page).text)[1])
        assert "shown already" in browser.get(page).text
        return url

    return issue


def rows(url):
    return list(TableClient.from_table_url(url, retry_total=0).list_entities(results_per_page=500))


def test_key_to_a_shared_table_is_bounded_brief_and_cannot_write(tables, acme, issue):
    """https://github.com/Azure/azure-sdk-for-js/pull/25293"""
    url = issue(acme)
    prefix = f"{acme.tenant.pk.hex}-{home(acme).pk}-"
    assert (terms(url)["spk"], terms(url)["epk"]) == (f"{prefix}0", f"{prefix}f")
    assert datetime.fromisoformat(terms(url)["se"]) <= datetime.now(UTC) + timedelta(minutes=5)
    with pytest.raises(HttpResponseError) as refusal:
        TableClient.from_table_url(url).create_entity({"PartitionKey": f"{prefix}0", "RowKey": "x"})
    assert refusal.value.status_code == 403
    with pytest.raises(Refused, match="cannot be revoked"):
        keys.revoke_key(ValetKey.objects.get())
    assert acme.tenant.audit_events.first().action == "token.valet_issued"


def test_web_process_never_asks_for_the_account_key(tables, acme, monkeypatch):
    monkeypatch.delattr("tenants.provisioning.admins.signing_key")
    assert keys.issue_key(acme.membership(), "A report", 5).job.queue == "provisioning"


@pytest.fixture
def bronze(tables, make_workspace):
    return make_workspace("bronze", tier="bronze")


def test_revoking_one_key_spares_another(bronze, issue, worker, django_capture_on_commit_callbacks):
    kept, revoked = issue(bronze), issue(bronze)
    assert rows(revoked)
    with django_capture_on_commit_callbacks(execute=True):
        path = f"settings/direct-access/{ValetKey.objects.first().pk}/revoke/"
        bronze.browser().post(bronze.url(path))
    worker.run()
    assert rows(kept)
    with pytest.raises(HttpResponseError):
        rows(revoked)


@pytest.mark.parametrize(
    "change",
    [
        lambda tenant: Membership.objects.filter(role=Role.ADMIN).delete(),
        lambda tenant: Tenant.objects.update(suspended=True),
        lambda tenant: start_move(tenant, "free"),
    ],
    ids=["issuer removed", "suspended", "moved"],
)
def test_key_ends_with_its_reason(
    bronze, issue, worker, django_capture_on_commit_callbacks, change
):
    url = issue(bronze)

    def sweep():
        with django_capture_on_commit_callbacks(execute=True):
            keys.revoke_unjustified_keys()
        worker.run()

    sweep()
    assert rows(url)
    change(bronze.tenant)
    worker.run()
    sweep()
    with pytest.raises(HttpResponseError):
        rows(url)


def test_key_is_refused_past_five_or_an_hour_and_during_a_move(bronze):
    owner = bronze.membership()
    with pytest.raises(Refused, match="5, 15, 60 minutes"):
        keys.issue_key(owner, "A report", 600)
    for _ in range(5):
        keys.issue_key(owner, "A report", 5)
    with pytest.raises(Refused, match="Revoke one"):
        keys.issue_key(owner, "A report", 5)
    start_move(bronze.tenant, "free")
    with pytest.raises(Refused, match="moving"):
        keys.issue_key(owner, "A report", 5)


def test_other_engines_offer_no_key(acme):
    with pytest.raises(Refused, match="Table Storage"):
        keys.issue_key(acme.membership(), "A report", 5)
    assert "no direct access" in acme.browser().get(acme.url("settings/direct-access/")).text


def test_repeated_signing_does_not_show_a_key_again(bronze, issue):
    issue(bronze)
    keys.sign_key(ValetKey.objects.get())
    assert keys.collect_key(ValetKey.objects.get()) is None


def test_revocation_outlasts_a_refusal_and_a_lost_message(bronze, issue, worker, monkeypatch):
    def refuse(account):
        raise Refused("Not now.")

    url = issue(bronze)
    with monkeypatch.context() as patch:
        patch.setattr(admins, "signing_key", refuse)
        keys.revoke_key(key := ValetKey.objects.get())
        worker.run()
    assert (key.job.cause, key.job.failed) == ("Not now.", None)
    Job.objects.update(due=key.issued, overdue=key.issued)
    resend_lost_jobs()
    worker.run()
    with pytest.raises(HttpResponseError):
        rows(url)


def test_the_keys_page_has_an_example_that_runs(tables, acme, worker, capsys):
    with acme.enter():
        Memo(number=1, text="Read directly").save()
    browser, form = acme.browser(), {"purpose": "A report", "minutes": 5}
    address = browser.post(acme.url("settings/direct-access/"), form)["Location"]
    worker.run()
    page = browser.get(address).text
    url, code = (
        unescape(re.search(f"<{tag} .*?>(.*?)</{tag}>", page, re.S)[1])
        for tag in ("textarea", "pre")
    )
    exec(code, {"input": lambda: url})
    assert "Read directly" in capsys.readouterr().out


def test_a_key_that_cannot_be_revoked_is_never_offered_for_it(tables, acme, issue):
    issue(acme)
    acme.move("bronze")
    browser, address = acme.browser(), acme.url("settings/direct-access/")
    page = browser.get(address).text
    assert ("/revoke/" in page, "and cannot be revoked" in page) == (False, True)
    refusal = browser.post(f"{address}{ValetKey.objects.get().pk}/revoke/", follow=True)
    assert "A key to a shared table cannot be revoked" in refusal.text
