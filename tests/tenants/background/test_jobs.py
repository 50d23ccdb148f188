from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from celery import Task
from django.db.models import F, Q
from django.utils import timezone
from kombu.exceptions import OperationalError

from storage_backends import Unavailable
from tenants import current_tenant
from tenants.background import (
    Again,
    for_each_tenant,
    queue,
    schedule,
    tasks,
    tenant_task,
    upkeep_task,
)
from tenants.background.jobs import Failed, Handler
from tenants.models import Job

seen = []
script = []


@pytest.fixture(autouse=True)
def _fresh():
    seen.clear()
    script.clear()


def play(*what):
    seen.append(what)
    if script:
        step = script.pop(0)
        if isinstance(step, BaseException):
            raise step
        step()


@tenant_task
def note(number):
    play(current_tenant().slug, number)


@note.on_failure
def note_failed(number):
    seen.append(("gave up", number))


@upkeep_task
def tend(tenant):
    play(tenant.slug, "upkeep")


def time_passes(seconds=30):
    by = timedelta(seconds=seconds)
    Job.objects.update(due=F("due") - by, overdue=F("overdue") - by)


def test_job_runs_in_its_tenant_and_leaves_no_row(acme, worker):
    with acme.enter():
        note.delay(1)
    worker.run()
    assert seen == [("acme", 1)]
    assert not Job.objects.exists()


def test_same_call_is_merged_until_it_starts(acme, worker):
    script.append(lambda: note.delay(1))
    with acme.enter():
        for _ in range(5):
            note.delay(1)
    worker.run()
    assert seen == [("acme", 1)] * 2


def test_flushed_broker_loses_nothing(acme, worker):
    with acme.enter():
        for number in range(5):
            note.delay(number)
    worker.queue.clear()
    time_passes()
    tasks.resend_lost_jobs()
    worker.run()
    assert sorted(seen) == [("acme", number) for number in range(5)]


def test_broker_that_is_down_fails_no_caller(acme, worker, monkeypatch):
    def refuse(*args, **options):
        raise OperationalError

    with monkeypatch.context() as patch, acme.enter():
        patch.setattr(Task, "apply_async", refuse)
        note.delay(1)
    time_passes()
    tasks.resend_lost_jobs()
    worker.run()
    assert seen == [("acme", 1)]


def test_job_of_a_killed_worker_is_sent_again(acme, worker):
    note.schedule(acme.tenant, 0, 1)
    worker.queue.clear()
    assert tasks._take_lease(Job.objects.get().pk, "")
    tasks.resend_lost_jobs()
    assert not worker.queue
    time_passes()
    tasks.resend_lost_jobs()
    worker.run()
    assert seen == [("acme", 1)]


def test_long_job_takes_turns_with_a_neighbour(acme, neighbour, worker):
    script.append(Again())
    note.schedule(acme.tenant, 0, 1)
    note.schedule(neighbour.tenant, 0, 2)
    worker.run()
    assert seen == [("acme", 1), ("acme-two", 2), ("acme", 1)]


def test_tenant_holds_two_workers_and_its_upkeep_and_neighbours_go_on(acme, neighbour, worker):
    for number in range(6):
        note.schedule(acme.tenant, 0, number)
    note.schedule(neighbour.tenant, 0, 0)
    tend.schedule(acme.tenant, 0)
    # The first job's worker is busy while another takes the second, and others take the rest.
    script.extend([worker.run_one, worker.run])
    worker.run()
    assert seen[:4] == [("acme", 0), ("acme", 1), ("acme-two", 0), ("acme", "upkeep")]
    assert sorted(seen[4:]) == [("acme", number) for number in range(2, 6)]


def test_job_waits_for_storage_to_come_back(acme, worker):
    script.extend([Unavailable("down")] * 3)
    note.schedule(acme.tenant, 0, 1)
    worker.run()
    assert len(seen) == 4
    assert not Job.objects.exists()


def test_job_gives_up_on_storage_in_the_end(acme, worker):
    script.extend([Unavailable("The table is down.")] * tasks.ATTEMPTS)
    note.schedule(acme.tenant, 0, 1)
    worker.run()
    assert seen[-1] == ("gave up", 1)
    assert "The table is down." in Job.objects.get().cause


def test_failure_is_kept_without_content_and_can_be_retried(acme, worker):
    script.append(ValueError("a secret title"))
    note.schedule(acme.tenant, 0, 1)
    with pytest.raises(ValueError, match="secret"):
        worker.run()
    job = Job.objects.get()
    assert job.cause.startswith("ValueError\ntest_jobs.py:")
    assert "secret" not in job.cause
    assert seen[-1] == ("gave up", 1)
    queue.retry(job)
    worker.run()
    assert not Job.objects.exists()


@pytest.fixture
def visit(monkeypatch):
    monkeypatch.setattr(schedule, "_sweeps", {})
    monkeypatch.setattr(schedule, "PAGE", 2)

    @for_each_tenant(3600, where=lambda: ~Q(slug="t0"))
    def visit():
        play(current_tenant().slug)


def test_sweep_visits_each_tenant_once_with_one_message_in_flight(visit, make_workspace, worker):
    for number in range(6):
        make_workspace(f"t{number}")
    worker.queue.clear()
    for _ in range(2):
        schedule.start_sweeps()
        while worker.queue:
            assert len(worker.queue) == 1
            worker.run_one()
    assert sorted(seen) == [(f"t{number}",) for number in range(1, 6)]


def test_sweep_resumes_and_outlives_a_failing_tenant(visit, make_workspace, worker):
    for number in range(6):
        make_workspace(f"t{number}")
    worker.queue.clear()
    schedule.start_sweeps()
    worker.run_one()
    worker.queue.clear()
    time_passes()
    script.append(Unavailable("down"))
    tasks.resend_lost_jobs()
    worker.run()
    assert (len(seen), len(set(seen))) == (6, 5)


@pytest.mark.parametrize(
    ("began", "now", "visits"),
    [
        (None, "2027-03-27 12:00Z", 0),
        ("2027-03-26 08:00Z", "2027-03-27 07:59Z", 0),
        ("2027-03-26 08:00Z", "2027-03-27 08:00Z", 1),
        # The clocks have gone forward.
        ("2027-03-27 08:00Z", "2027-03-28 07:00Z", 1),
        ("2027-03-20 08:00Z", "2027-03-27 03:00Z", 1),
    ],
)
def test_daily_sweep_keeps_to_local_time(monkeypatch, settings, acme, began, now, visits):
    settings.TIME_ZONE = "Europe/Paris"
    monkeypatch.setattr(schedule, "_sweeps", {})
    clock = SimpleNamespace(time=datetime.fromisoformat(now).timestamp, monotonic=lambda: 0)
    monkeypatch.setattr(schedule, "time", clock)
    for_each_tenant(at="09:00")(lambda: play(current_tenant().slug))
    [sweep] = schedule._sweeps.values()
    checkpoint = {"began": datetime.fromisoformat(began).timestamp()} if began else {}
    for _ in range(6):
        sweep.step(checkpoint)
    assert len(seen) == visits


def test_sweep_starts_again_only_after_its_interval(visit, acme, worker):
    for began, visits in [(None, 1), (3500, 1), (3700, 2)]:
        if began:
            Job.objects.update(checkpoint={"began": timezone.now().timestamp() - began})
        schedule.start_sweeps()
        time_passes(3600)
        tasks.resend_lost_jobs()
        worker.run()
        assert len(seen) == visits


def test_held_job_runs_only_once_its_holder_falls_silent(acme, worker):
    tend.hold(acme.tenant)
    tasks.resend_lost_jobs()
    worker.run()
    assert not seen
    time_passes()
    tasks.resend_lost_jobs()
    worker.run()
    assert seen == [("acme", "upkeep")]


class Errand(Handler):
    def run(self, job):
        play(job.arguments["n"])


Errand("errand")


@pytest.mark.parametrize("first_fails", [False, True])
def test_call_that_replaces_a_running_one_follows_it(db, worker, first_fails):
    def replace():
        queue.assign("thing", "errand", {"n": 2})
        tasks.run_job(Job.objects.get().pk)
        assert seen == [(1,)]
        if first_fails:
            raise Failed("Refused.")

    script.append(replace)
    queue.assign("thing", "errand", {"n": 1})
    worker.run()
    assert (seen, Job.objects.count()) == ([(1,), (2,)], 0)


def test_provisioning_worker_runs_only_registered_actions(acme, worker):
    note.schedule(acme.tenant, 0, 1)
    tasks.run_management_job(job_id := Job.objects.get().pk)
    Job.objects.update(queue=tasks.QUEUE)
    worker.run()
    with pytest.raises(KeyError):
        tasks.run_management_job(job_id)
    assert not seen
