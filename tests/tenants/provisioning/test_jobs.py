"""Management work is handed to one worker, and survives what Azure and brokers do."""

from datetime import timedelta

import pytest
from celery import Task
from django.utils import timezone

from storage_backends import Unavailable
from tenants import Refused
from tenants.background.tasks import resend_lost_jobs
from tenants.models import Account, Job, Placement
from tenants.provisioning import QUEUE, provision, release
from tenants.provisioning.admins import signing_key
from tests.standins.cosmos import Fault
from tests.standins.management.wire import Refusal
from tests.tenants.provisioning.conftest import finish, reserve


def long_ago():
    return timezone.now() - timedelta(hours=1)


def changes(azure):
    return [(method, path) for method, path, _ in azure.log if method != "GET"]


def test_the_caller_makes_no_management_call_and_sends_one_task_to_the_queue(azure, monkeypatch):
    sent = []
    monkeypatch.setattr(Task, "apply_async", lambda *_, **options: sent.append(options["queue"]))
    placement = reserve("tables_account")
    assert [provision(placement), provision(placement)] == [False, False]
    assert (sent, list(azure.log)) == ([QUEUE], [])
    with pytest.raises(RuntimeError, match="Only a ManagementTask"):
        signing_key(placement.account)


def test_a_missing_worker_is_named(azure):
    provision(placement := reserve("tables_table"))
    Job.objects.update(created=long_ago())
    with pytest.raises(Unavailable, match="worker on the queue 'provisioning'"):
        provision(placement)


def test_work_survives_losing_every_message_and_each_operations_url(azure, worker):
    placement = reserve("cosmos_container")
    while not provision(placement):
        worker.queue.clear()
        Job.objects.update(due=long_ago(), overdue=long_ago(), checkpoint={})
        resend_lost_jobs()
        worker.run_one()
    account = azure.data_plane.resources.account(placement.account)
    assert list(account.databases[placement.pool_id].containers) == [placement.own_name]
    assert (len(account.roles), len(azure.state.accounts)) == (1, 1)


def test_a_task_that_is_delivered_twice_runs_once(azure, worker, configure):
    configure(AZURE_POLL_SECONDS=60)
    provision(reserve("tables_account"))
    worker.queue.append(worker.queue[0])
    worker.run()
    assert len(changes(azure)) == 1
    assert Job.objects.get().checkpoint["operation"].startswith(azure.url)


def test_throttling_locks_and_outages_are_waited_out(azure, worker):
    for status, code in [(429, "TooManyRequests"), (409, "Conflict"), (423, "Locked"), (503, "")]:
        azure.faults += [None, Refusal(status, code)]
    azure.faults.append(Refusal(409, "SubscriptionOperationInProgress"))
    provision(placement := reserve("cosmos_database"))
    finish(worker, provision, placement)
    assert not azure.faults


def test_azure_is_left_alone_for_as_long_as_it_asks(azure, worker):
    azure.faults.append(Refusal(429, "TooManyRequests", "Slow down.", **{"Retry-After": "300"}))
    provision(reserve("tables_table"))
    worker.run()
    job = Job.objects.get()
    assert (len(azure.log), job.failed, "Slow down." in job.cause) == (1, None, True)
    assert job.due > timezone.now() + timedelta(seconds=200)


def test_two_tenants_of_one_account_take_turns_at_its_lock(azure, worker):
    placements = [reserve("cosmos_shared_throughput") for _ in range(2)]
    assert not any([provision(each) for each in placements])  # noqa: C419  # ask for both
    worker.run()
    assert all(map(provision, placements))


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(403, "AuthorizationFailed", "Why."),
        Refusal(409, "StorageAccountAlreadyTaken", "Why."),
        Refusal(409, "MaxStorageAccountsCountPerSubscriptionExceeded", "Why."),
        Refusal(409, "SubscriptionNotRegisteredForFeature", "Why."),
    ],
)
def test_a_refusal_reaches_the_caller_and_is_tried_afresh_later(azure, worker, refusal):
    azure.faults.append(refusal)
    provision(placement := reserve("tables_table"))
    worker.run()
    with pytest.raises(Refused, match=f"{refusal.error['code']}: Why."):
        provision(placement)
    Job.objects.update(due=long_ago())
    finish(worker, provision, placement)


def test_a_placement_is_not_ready_until_its_role_is_honoured(azure, worker):
    provision(placement := reserve("cosmos_container"))
    worker.run()
    azure.data_plane.faults.inject(Fault(403, substatus=5301, times=2))
    assert not provision(placement)
    Placement.objects.update(staged=long_ago())
    with pytest.raises(Unavailable, match="role assignments"):
        provision(placement)
    assert provision(placement)


@pytest.mark.parametrize("substatus", [0, 1003, 1013])
def test_a_new_container_is_not_ready_until_it_is_served(azure, worker, substatus):
    provision(placement := reserve("cosmos_container"))
    worker.run()
    azure.data_plane.faults.inject(Fault(404, substatus=substatus, times=9))
    assert not provision(placement)
    azure.data_plane.faults.clear()
    assert provision(placement)


def test_releasing_waits_for_an_account_that_is_being_made_and_then_deletes_it(azure, worker):
    azure.operations.held = True
    provision(placement := reserve("cosmos_account"))
    worker.run_one()
    assert not release(placement, 1)
    worker.run_one()
    assert not release(placement, 1)
    azure.operations.held = False
    finish(worker, release, placement, 1)
    assert [method for method, _ in changes(azure)] == ["PUT", "DELETE"]
    assert not azure.data_plane.resources.accounts
    assert not Account.objects.exists()
    with pytest.raises(Refused, match="given back"):
        provision(placement)


def test_a_mistyped_resource_group_does_not_pass_for_a_deletion(azure, build, worker, configure):
    placement = build("tables_account")
    configure(AZURE_RESOURCE_GROUP="other")
    release(placement, 1)
    worker.run()
    with pytest.raises(Unavailable, match="ResourceGroupNotFound"):
        release(placement, 1)
