"""The processes that a parallel job starts on its own hosts."""

import pytest
from support.model import ALICE, GIB

from gridherd.core import parts
from gridherd.core.leases import on_watch
from gridherd.core.moving import on_reschedule, on_suspend
from gridherd.core.parts import on_start_part
from gridherd.model.attempts import Cause, Outcome, Part, Usage
from gridherd.model.refusals import Refused
from gridherd.model.settings import ParallelEnvironment
from gridherd.model.spec import JobSpec


@pytest.fixture
def job(cluster):
    """It has two slots on node1, where its script runs, and one on node2."""
    cluster.add_hosts(3, slots=2)
    return cluster.submit("-pe mpi 3 -r y -l h_vmem=1G,h_rt=60")


def start_part(cluster, job, host, key="key"):
    part = on_start_part(cluster.state, job, 1, host, Part(JobSpec("part", "true"), key), cluster.now)
    cluster.run()
    return part


def test_a_part_runs_once_with_the_memory_of_its_hosts_slots(cluster, job):
    part = start_part(cluster, job, "node2")
    cluster.restart_master()
    assert start_part(cluster, job, "node2").id == part.id
    assert cluster.hosts["node2"].starts == {part.id: 1}
    assert (part.grant.limits.memory, part.grant.limits.hard_time) == (GIB, None)


def test_parts_stay_within_the_jobs_slots(cluster, job):
    first = start_part(cluster, job, "node2")
    for host, words in (
        ("node2", "all in use"),
        ("node3", "no slots on host"),
        ("nowhere", "no slots on host"),
    ):
        with pytest.raises(Refused, match=words):
            start_part(cluster, job, host, "other")
    cluster.hosts["node2"].end(first.id, Outcome(Cause.FINISHED, 0))
    cluster.run()
    assert start_part(cluster, job, "node2", "other").id.part == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "no parallel job"),
        ("-pe smp 2", "control_slaves FALSE"),
        ("-h -pe mpi 2", "not running"),
        ("-pe mpi 1", "all in use"),
    ],
)
def test_only_a_running_job_whose_environment_allows_it_has_parts(cluster, options, words):
    cluster.add_hosts(slots=2)
    cluster.change(ParallelEnvironment, "mpi", job_is_first_task=True)
    with pytest.raises(Refused, match=words):
        start_part(cluster, cluster.submit(options), "node1")


def test_what_parts_used_is_accounted_to_the_job(cluster, job):
    part = start_part(cluster, job, "node2")
    cluster.hosts["node2"].end(part.id, Outcome(Cause.FINISHED, 7), usage=Usage(wall_s=9, user_s=5))
    cluster.run()
    cluster.finish(job, usage=Usage(wall_s=10, user_s=1))
    ((_, past),) = cluster.spool.history(job)
    assert (past.usage, past.outcome.exit_code) == (Usage(wall_s=10, user_s=6), 0)


def test_a_job_neither_frees_its_slots_nor_starts_again_before_its_parts_are_dead(cluster, job):
    part = start_part(cluster, job, "node2")
    cluster.cut("node2")
    on_reschedule(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    cluster.run()
    cluster.crash_master()
    for host in "node1", "node3":
        cluster.link(host)
    cluster.run()
    assert cluster.attempt(job).id.number == 1 and not cluster.hosts["node1"].processes
    cluster.link("node2")
    cluster.run()
    assert part.id not in cluster.hosts["node2"].processes
    assert cluster.attempt(job).id.number == 2


def test_a_silent_host_does_not_keep_a_finished_job(cluster, job):
    part = start_part(cluster, job, "node2")
    cluster.cut("node2")
    cluster.finish(job)
    for uptime in 0, 301:
        on_watch(cluster.state, cluster.now, uptime)
    cluster.run()
    assert cluster.progress(job).succeeded == 1
    cluster.link("node2")
    cluster.run()
    assert part.id not in cluster.hosts["node2"].processes


def test_each_end_of_a_killed_part_does_not_go_over_the_others(cluster, job, monkeypatch):
    start_part(cluster, job, "node1", "first")
    start_part(cluster, job, "node2", "second")
    killed, kill = [], parts.kill
    monkeypatch.setattr(
        parts, "kill", lambda *given, **how: (killed.append(given[1].id), kill(*given, **how))
    )
    cluster.finish(job)
    assert len(killed) == 2 and cluster.progress(job).succeeded == 1


@pytest.mark.parametrize("force", [False, True])
def test_parts_die_with_their_job(cluster, job, force):
    start_part(cluster, job, "node2")
    cluster.delete(job, force=force)
    assert not cluster.running() and cluster.causes(job) == [Cause.DELETED]


def test_parts_are_suspended_with_their_job(cluster, job):
    part = start_part(cluster, job, "node2")
    on_suspend(cluster.state, cluster.attempt(job), ALICE, cluster.now)
    assert cluster.state.attempt(part.id).wishes.suspended


def test_a_part_for_an_execd_that_restarts_is_launched_when_it_is_back(cluster, job):
    cluster.cut("node2")
    part = start_part(cluster, job, "node2")
    cluster.link("node2")
    cluster.run()
    cluster.reboot("node2")
    cluster.link("node2")
    cluster.run()
    assert cluster.hosts["node2"].starts == {part.id: 1}
