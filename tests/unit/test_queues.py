"""Queues: subordination, suspension, faults, limits, immediate jobs, and mail."""

import pytest
from support.model import ALICE

from gridherd.core.configuring import on_configure
from gridherd.core.dispatch import on_tick
from gridherd.core.moving import on_resume, on_suspend
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.refusals import Refused
from gridherd.model.settings import ClusterSetting, Faulty, Queue, QueueValues, Suspended


def add_superior(cluster, subordinates):
    cluster.configure(
        Queue("hi.q", hostlist=("@allhosts",), values=QueueValues(subordinate_list=subordinates))
    )


def suspended(cluster, job):
    return sorted(
        task for task, attempt in cluster.state.jobs[job].running.items() if attempt.wishes.suspended
    )


def states(cluster):
    return {
        queue.instance.name: queue.states for queue in queues_now(cluster.state, cluster.now) if queue.states
    }


def remove(cluster, kind, name):
    on_configure(cluster.state, {(kind, name): None}, cluster.now)
    cluster.run()


@pytest.mark.parametrize(("subordinates", "threshold"), [("all.q=2", 2), ("all.q", 4)])
def test_a_subordinate_gives_way_on_that_host_while_its_superior_is_busy(cluster, subordinates, threshold):
    cluster.add_hosts(2, slots=4)
    add_superior(cluster, subordinates)
    low = cluster.submit("-q all.q@node1")
    cluster.submit(f"-q hi.q@node1 -l slots={threshold - 1}")
    assert not suspended(cluster, low)
    last = cluster.submit("-q hi.q@node1")
    cluster.restart_master()
    waiting = cluster.submit("-q all.q@node1")
    assert suspended(cluster, low) and states(cluster) == {"all.q@node1": "S"}
    assert "subordinate of hi.q" in str(cluster.why(waiting)[0])
    cluster.finish(last)
    assert not suspended(cluster, low) and cluster.running(waiting)


@pytest.mark.parametrize(("action", "stopped"), [("sr", [1, 2]), ("lr", [0, 1])])
def test_subordination_by_slot_suspends_only_as_many_as_it_must(cluster, action, stopped):
    cluster.add_hosts(slots=4)
    add_superior(cluster, f"slots=3(all.q:1:{action})")
    low = []
    for _ in range(4):
        low.append(cluster.submit("-q all.q"))
        cluster.advance(1)
    assert cluster.running() == low[:3]
    high = cluster.submit("-q hi.q -l slots=2")
    assert [at for at, job in enumerate(low) if suspended(cluster, job)] == stopped
    cluster.finish(high)
    assert not any(suspended(cluster, job) for job in low)


def test_queues_cannot_give_way_in_a_circle(cluster):
    add_superior(cluster, "all.q")
    with pytest.raises(Refused, match="subordinate to itself"):
        cluster.change_queue(subordinate_list="hi.q")


def test_a_parallel_job_stops_with_any_of_its_queues_and_a_persons_suspension_outlasts_that(cluster):
    cluster.add_hosts(2)
    job = cluster.submit("-pe mpi 2")
    cluster.configure(Suspended("all.q@node2"))
    on_resume(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    assert suspended(cluster, job)
    on_suspend(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    remove(cluster, Suspended, "all.q@node2")
    assert suspended(cluster, job)
    on_resume(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    assert not suspended(cluster, job)


def test_a_failed_prolog_closes_the_queue_there_and_the_job_goes_elsewhere(cluster):
    cluster.add_hosts(2)
    job = cluster.submit()
    cluster.finish(job, outcome=Outcome(Cause.BAD_PROLOG), queue_fault="the prolog exited with code 1")
    cluster.restart_master()
    assert states(cluster) == {"all.q@node1": "E"}
    assert (cluster.layout(job), cluster.attempt(job).restarts) == ({"node2": 1}, 0)
    other = cluster.submit()
    assert "job 1 put it in error, as the prolog exited with code 1" in str(cluster.why(other)[1])
    remove(cluster, Faulty, "all.q@node1")
    assert cluster.running(other)


def test_a_prolog_that_sends_a_job_back_does_not_make_it_spin(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    cluster.finish(job, outcome=Outcome(Cause.ASKED_FOR_RERUN, detail="the prolog asks for it"))
    assert not cluster.running()
    cluster.advance(cluster.next_alarm - cluster.now)
    assert cluster.running(job)


def test_the_mail_for_a_start_is_laid_out_as_grid_engines(cluster):
    cluster.add_hosts()
    cluster.submit("-m b")
    assert cluster.mail[0].body.splitlines()[1:4] == [
        " User       = alice",
        " Queue      = all.q",
        " Host       = node1",
    ]


def test_a_queues_own_prolog_beats_the_clusters(cluster):
    cluster.add_hosts()
    cluster.change(ClusterSetting, prolog="general", epilog="general")
    cluster.change_queue(prolog="own")
    grant = cluster.attempt(cluster.submit()).grant
    assert (grant.prolog, grant.epilog) == ("own", "general")


def test_process_limits_are_the_lower_of_the_jobs_and_the_queues(cluster):
    cluster.add_hosts(slots=2)
    cluster.change_queue(h_core="0", h_stack="64M")
    limits = cluster.attempt(cluster.submit("-pe smp 2 -l h_stack=8M,h_cpu=10")).grant.limits
    assert limits.of_processes == {"h_core": 0, "h_stack": 16 * 2**20, "h_cpu": 20}
    assert "over the queue's limit" in str(cluster.why(cluster.submit("-l h_stack=65M"))[0])


def test_an_immediate_job_starts_at_once_in_an_interactive_queue_or_never(cluster):
    cluster.add_hosts()
    first, second = cluster.submit("-now y"), cluster.submit("-now y")
    assert cluster.running() == [first]
    assert "slots=1" in cluster.progress(second).dropped[Cause.NOT_SCHEDULED].outcome.detail
    cluster.finish(first)
    cluster.change_queue(qtype=("BATCH",))
    assert "lacks INTERACTIVE" in cluster.progress(cluster.submit("-now y")).first_failure.outcome.detail


@pytest.mark.parametrize(("last", "at_first"), [("", 2), ("-now y", 5)])
def test_a_long_pass_leaves_the_rest_to_the_next_unless_a_job_is_immediate(
    cluster, monkeypatch, last, at_first
):
    monkeypatch.setattr("gridherd.scheduler.planner.STARTS_A_PASS", 2)
    cluster.add_hosts(slots=5)
    for options in "", "", "", "", last:
        cluster.accept(options)
    on_tick(cluster.state, cluster.now)
    assert len(cluster.state.bookings) == at_first
    cluster.run()
    assert cluster.running() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("events", "subjects"),
    [
        ("b", ["Started", "Started"]),
        ("s", ["Suspended", "Resumed"]),
        ("a", ["Rescheduled", "Killed"]),
        ("e", ["Killed"]),
        ("n", []),
    ],
)
def test_mail_is_sent_for_the_events_that_the_job_names(cluster, events, subjects):
    cluster.add_hosts()
    job = cluster.submit(f"-m {events} -N m")
    for event in on_suspend, on_resume:
        event(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    cluster.finish(job, code=99)
    cluster.delete(job)
    assert [(mail.subject, mail.to) for mail in cluster.mail] == [
        (f"Job 1 (m) {s}", ("alice",)) for s in subjects
    ]


@pytest.mark.parametrize("address", ["-oQ/tmp", "|reboot", "/etc/passwd", "a@b;c", "+folder"])
def test_an_address_that_a_mailer_would_obey_is_refused(cluster, address):
    with pytest.raises(Refused, match="not a mail address"):
        cluster.submit(f"-M {address}")
