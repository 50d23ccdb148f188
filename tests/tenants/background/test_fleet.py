import json
import threading
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from storage_backends import Unavailable
from tenants import Refused, across_tenants, current_tenant
from tenants.background import fleet
from tests.tenants.operations.usage import Memo, metered

pytestmark = pytest.mark.django_db(transaction=True)


def count_memos():
    if current_tenant().slug == "broken":
        raise Unavailable("The store is down.")
    return len(Memo.objects.filter(folder="a").page(10).items)


@pytest.fixture
def workspaces(make_workspace):
    made = [make_workspace(tier, tier=tier) for tier in ("free", "bronze", "silver", "gold")]
    for count, workspace in enumerate(made):
        with workspace.enter():
            for number in range(count):
                Memo(number=number).save()
    return made


def test_every_tier_answers_and_a_failure_is_named(workspaces, make_workspace, monkeypatch):
    monkeypatch.setattr(fleet, "PAGE", 2)
    make_workspace("broken")
    own = metered(workspaces[3])
    answers = {answer.tenant.slug: answer for answer in across_tenants(count_memos)}
    with pytest.raises(Refused, match="broken did not answer"):
        _ = answers.pop("broken").value
    values = {slug: answer.value for slug, answer in answers.items()}
    assert values == {"free": 0, "bronze": 1, "silver": 2, "gold": 3}
    assert metered(workspaces[3]) == own


def test_tenants_are_asked_side_by_side_up_to_the_bound(workspaces):
    pair, threads = threading.Barrier(2, timeout=20), set()

    def meet():
        threads.add(threading.get_ident())
        pair.wait()

    assert [answer.error for answer in across_tenants(meet, parallel=2)] == [None] * 4
    assert len(threads) == 2


def test_workspace_code_cannot_query_other_tenants(acme):
    with acme.enter(), pytest.raises(Refused):
        across_tenants(count_memos)


def test_command_prints_each_answer_and_fails_naming_the_rest(workspaces, make_workspace):
    make_workspace("broken")
    out = StringIO()
    with pytest.raises(CommandError, match=r"did not answer: broken\."):
        call_command("query", f"{__name__}.count_memos", "--tier=free", stdout=out)
    assert sorted(map(json.loads, out.getvalue().splitlines()), key=str) == [
        {"tenant": "broken", "error": "Unavailable: The store is down."},
        {"tenant": "free", "value": 0},
    ]
    assert workspaces[0].tenant.audit_events.first().action == "operator.queried"


def test_command_counts_a_quota_and_explains_bad_input(acme):
    out = StringIO()
    call_command("query", "members", stdout=out)
    assert json.loads(out.getvalue()) == {"tenant": "acme", "value": 1}
    for arguments, message in [
        (["nonsense"], "one of: .*members"),
        (["members", "--only", "nobody"], "no workspace nobody"),
        (["members", "--parallel=0"], "between 1 and 32"),
    ]:
        with pytest.raises(CommandError, match=message):
            call_command("query", *arguments)
