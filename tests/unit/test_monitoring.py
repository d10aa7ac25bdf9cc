"""What is counted and logged of each commit."""

import asyncio
import random
from collections import Counter

import pytest

from gridherd.master.monitoring import job_log
from gridherd.master.monitoring.census import Census
from gridherd.master.monitoring.meters import Meters
from gridherd.master.reports.views import job_summary


def assert_counted_right(census, state):
    asyncio.run(census.update(state))
    jobs = list(map(job_summary, state.jobs.values()))
    assert +census.jobs == Counter(job.state for job in jobs) and not -census.jobs
    for kind in "waiting", "running", "error":
        assert census.tasks[kind] == sum(getattr(job.tasks, kind) for job in jobs)
    assert census.waiting_since.keys() == {job.id for job in jobs if job.state == "waiting"}


@pytest.mark.parametrize("seed", range(3))
def test_counts_that_follow_changes_equal_a_count_of_all_jobs(cluster, seed):
    census, choose = Census(), random.Random(seed).choice
    cluster.observers.append(census.follow)
    cluster.add_hosts(2, slots=2)
    actions = [
        cluster.hold,
        cluster.release,
        cluster.delete,
        cluster.clear_error,
        *(lambda job, code=code: cluster.finish(job, code=code) for code in (0, 1, 99, 100)),
        lambda _: cluster.reboot("node1"),
        lambda _: cluster.restart_master(),
    ]
    for _ in range(80):
        if not cluster.state.jobs or choose([True, False, False]):
            cluster.submit(choose(["", "-h", "-t 1-5:2", "-r y -t 1-3"]))
        else:
            choose(actions)(choose(sorted(cluster.state.jobs)))
        if choose([True, False]):
            assert_counted_right(census, cluster.state)


def test_jobs_that_come_and_go_unasked_leave_nothing_behind(cluster):
    cluster.observers.append((census := Census()).follow)
    cluster.add_hosts()
    assert_counted_right(census, cluster.state)
    cluster.finish(cluster.submit())
    assert not census._changed


def test_a_wait_is_counted_at_the_first_start_only(cluster):
    cluster.observers.append((meters := Meters()).follow)
    value = meters.registry.get_sample_value
    cluster.add_hosts(slots=1)
    job = cluster.submit("-t 1-7:2")
    cluster.advance(30)
    cluster.finish(job, 1, code=99)
    cluster.advance(60)
    cluster.finish(job, 1)
    cluster.finish(job, 3, code=2)
    cluster.delete(job, "7")

    assert (value("gridherd_wait_seconds_count"), value("gridherd_wait_seconds_sum")) == (3, 0 + 90 + 90)
    events = {
        "submitted": 4,
        "started": 4,
        "requeued": 1,
        "succeeded": 1,
        "failed": 1,
        "removed": 1,
        "error": 0,
    }
    assert {event: value("gridherd_task_events_total", {"event": event}) for event in events} == events
    assert value("gridherd_attempts_ended_total", {"cause": "asked_for_rerun"}) == 1


@pytest.fixture
def lines(cluster):
    lines = []
    cluster.observers.append(lambda changes, _: lines.extend(job_log.job_lines(changes)))
    return lines


def test_each_event_is_a_line_that_begins_with_its_job(cluster, lines):
    cluster.add_hosts(slots=1)
    job = cluster.submit("-N align -t 2-8:2")
    cluster.delete(job, "4-8")
    cluster.finish(job, code=3)
    assert lines == [
        "job 1: tasks 2-8:2 submitted by alice as 'align'",
        "job 1: task 2 started on node1",
        "job 1: tasks 4-8:2 removed: deleted: alice asked for it",
        "job 1: task 2 ended: exited with code 3",
    ]


def test_in_a_huge_commit_jobs_share_lines(cluster, lines, monkeypatch):
    monkeypatch.setattr(job_log, "MOST_LINES", 2)
    cluster.add_hosts()
    cluster.submit()
    lines.clear()
    for _ in range(20):
        cluster.accept()
    cluster.run()
    assert lines[2:] == ["job 4-21: tasks submitted"]
