"""`/v1/timeline`, on the real core and spool."""

import asyncio
import random

import pytest
from support.commands import FakeEngine
from support.model import BOB, START
from support.reserving import reserve

from gridherd.master.timeline import chart, handler
from gridherd.model.api.problems import Problem
from gridherd.model.api.timeline import TimelineWanted, WaitingJob
from gridherd.model.codec import encode
from gridherd.model.settings import Disabled
from gridherd.spool import past_runs


def look(cluster, since=-600, until=7200, meanwhile=lambda: None, **wanted):
    times = {name: START + at for name, at in (("since", since), ("until", until)) if at is not None}
    engine = FakeEngine(cluster, meanwhile)
    return asyncio.run(handler.timeline_of(engine, TimelineWanted(**times, **wanted), cluster.now))


def bars(row):
    return {
        (bar.kind, bar.job, bar.slots, bar.start - START, bar.end and bar.end - START) for bar in row.bars
    }


def test_it_shows_what_a_wide_job_waits_for_and_what_was_backfilled(cluster):
    cluster.add_hosts(2, slots=4)
    long = cluster.submit("-pe smp 4 -l h_rt=3600")
    cluster.submit("-l h_rt=600")
    wide = cluster.submit("-N wide -pe mpi 8 -l h_rt=1800 -R y", owner=BOB)
    cluster.advance(60)
    quick = cluster.submit("-t 1-3 -l h_rt=900")
    slow = cluster.submit("-pe smp 2 -l h_rt=7200 -R n")
    cluster.submit("-pe smp 2 -l h_rt=7200 -R n")

    seen = look(cluster)
    assert bars(seen.rows[0]) == {("running", long, 4, 0, 3600), ("reserved", wide, 4, 3600, 5400)}
    assert [row.used_slots for row in look(cluster, since=-600, until=-300).rows] == [4, 4]
    assert ("running", quick, 3, 60, 960) in bars(seen.rows[1])
    assert {bar.job: bar.ahead_of for bar in seen.rows[1].bars} == {long + 1: None, quick: wide, wide: None}
    assert seen.waiting == [
        WaitingJob(
            job=wide,
            slots=8,
            reserved=True,
            start=START + 3600,
            hosts=2,
            behind=[long],
            behind_count=1,
            backfilled=3,
        ),
        WaitingJob(job=slow, slots=2, reserved=False, alike=1),
    ]
    assert [(job.name, job.owner) for job in seen.jobs if job.id == wide] == [("wide", "bob")]


def test_the_history_remembers_what_was_backfilled_and_what_failed(cluster):
    cluster.add_hosts(slots=2)
    cluster.submit("-l h_rt=3600")
    wide = cluster.submit("-pe smp 2 -l h_rt=60 -R y")
    quick = cluster.submit("-l h_rt=900")
    cluster.advance(100)
    cluster.finish(quick, code=1)
    cluster.restart_master()
    (bar,) = (bar for bar in look(cluster).rows[0].bars if bar.job == quick)
    assert (bar.kind, bar.end - bar.start, bar.ahead_of) == ("failed", 100, wide)
    assert quick not in {bar.job for bar in look(cluster, since=101).rows[0].bars}


def test_a_job_that_starts_on_other_hosts_than_the_reserved_is_not_backfilled(cluster):
    cluster.add_hosts(2, slots=2)
    cluster.submit("-q *@node1 -l h_rt=3600")
    cluster.submit("-q *@node1 -pe smp 2 -R y")
    assert cluster.attempt(cluster.submit("-q *@node2 -l h_rt=60")).grant.ahead_of is None


def test_an_array_is_in_the_way_until_its_last_task_ends(cluster):
    cluster.add_hosts(slots=2)
    first = cluster.submit()
    array = cluster.submit("-t 1-2 -l h_rt=3600")
    cluster.advance(10)
    cluster.finish(first)
    cluster.submit("-pe smp 2 -R y")
    seen = look(cluster, since=0)
    assert seen.waiting[0].start in {bar.end for bar in seen.rows[0].bars if bar.job == array}


def test_a_reservation_behind_another_names_it(cluster):
    cluster.add_hosts()
    first, second, _ = (cluster.submit("-l h_rt=600 -R y") for _ in range(3))
    assert [waiter.behind for waiter in look(cluster).waiting] == [[first], [second]]


def test_behind_a_job_without_a_limit_a_reservation_has_no_date(cluster):
    cluster.add_hosts(slots=4)
    endless, limited = cluster.submit(), cluster.submit("-l h_rt=60")
    wide = cluster.submit("-pe smp 4 -R y")
    seen = look(cluster)
    assert bars(seen.rows[0]) == {
        ("running", endless, 1, 0, None),
        ("running", limited, 1, 0, 60),
        ("undated", wide, 4, 0, None),
    }
    assert (seen.waiting[0].start, seen.waiting[0].behind) == (None, [endless])
    assert "Infinity" not in encode(seen)


def test_a_job_past_its_limit_is_still_shown_in_the_way(cluster):
    cluster.add_hosts()
    late = cluster.submit("-l h_rt=60")
    cluster.submit("-l h_rt=60 -R y")
    cluster.advance(1000)
    seen = look(cluster, since=900)
    assert ("running", late, 1, 0, 60) in bars(seen.rows[0])
    assert seen.waiting[0].behind == [late]


def test_exclusive_use_and_maintenance_take_whole_hosts(cluster):
    cluster.add_hosts(2, slots=8)
    alone = cluster.submit("-l exclusive,h_rt=60")
    reserve(cluster, "-maintenance -N disks -q *@node2 -d 600", after=1800)
    wide = cluster.submit("-pe mpi 16 -l h_rt=3600 -R y")
    seen = look(cluster)
    assert [(bar.slots, bar.exclusive) for bar in seen.rows[0].bars if bar.job == alone] == [(8, True)]
    assert bars(seen.rows[1]) == {("maintenance", None, 8, 1800, 2400), ("reserved", wide, 8, 2400, 6000)}
    assert [(kept.name, kept.maintenance, kept.hosts) for kept in seen.reservations] == [("disks", True, 1)]
    assert seen.waiting[0].behind_reservation == 1


def test_hosts_share_rows_and_a_row_says_how_to_open_it(cluster):
    cluster.add_hosts(11, slots=2)
    cluster.configure(Disabled("all.q@node10"))
    rows = look(cluster, rows=3).rows
    assert [(row.name, row.last, row.slots, row.closed) for row in rows] == [
        ("node1", "node4", 8, 0),
        ("node5", "node8", 8, 0),
        ("node9", "node11", 6, 1),
    ]
    opened = look(cluster, rows=3, first=rows[2].first, count=rows[2].count).rows
    assert [(row.name, row.first, bool(row.why_closed)) for row in opened] == [
        ("node9", 8, False),
        ("node10", 9, True),
        ("node11", 10, False),
    ]
    assert [row.name for row in look(cluster, hosts="DE1").rows] == ["node1", "node10", "node11"]
    assert look(cluster, hosts="none").rows == []


@pytest.mark.parametrize("seed", range(3))
def test_bars_and_the_rest_add_up_to_what_was_used(cluster, monkeypatch, seed):
    monkeypatch.setattr(chart, "MOST_BARS", 10)
    monkeypatch.setattr(past_runs, "ROWS_SEARCHED", 7)
    chance, running, used = random.Random(seed), {}, 0
    cluster.add_hosts(3, slots=16)
    for _ in range(40):
        slots = chance.randint(1, 4)
        running[cluster.submit(f"-pe mpi {slots}")] = slots
        cluster.advance(seconds := chance.choice([1, 7, 130]))
        used += seconds * sum(running.values())
        if len(running) > 5:
            cluster.finish(job := chance.choice(list(running)))
            del running[job]

    seen = look(cluster, since=0, until=cluster.now - START, rows=2)
    drawn = [bar for row in seen.rows for bar in row.bars]
    in_bars = sum(bar.slots * ((bar.end or cluster.now) - bar.start) for bar in drawn)
    in_rest = sum(sum(means) for row in seen.rows for means in row.rest.values())
    assert len(drawn) == 10
    assert in_bars + in_rest * (seen.until - seen.since) / chart.STEPS == pytest.approx(used, rel=0.001)


def test_the_plan_and_what_is_in_its_way_get_bars_before_larger_jobs(cluster, monkeypatch):
    monkeypatch.setattr(chart, "MOST_BARS", 2)
    cluster.add_hosts(slots=8)
    cluster.submit("-pe smp 7 -l h_rt=7200")
    small, next_one = cluster.submit("-l h_rt=60"), cluster.submit("-l h_rt=60 -R y")
    assert {bar.job for bar in look(cluster).rows[0].bars} == {small, next_one}


def test_hairlines_in_shared_rows_get_bars_only_while_they_are_few(cluster, monkeypatch):
    monkeypatch.setattr(chart, "MOST_HAIRLINES", 2)
    cluster.add_hosts(2, slots=32)
    wide, _, _ = cluster.submit("-pe smp 8"), cluster.submit(), cluster.submit()
    assert len(look(cluster, rows=1).rows[0].bars) == 3
    cluster.submit()
    (row,) = look(cluster, rows=1).rows
    assert ([bar.job for bar in row.bars], row.rest["endless"][-1]) == ([wide], 3)
    assert sum(len(row.bars) for row in look(cluster).rows) == 4


def test_it_says_how_far_back_it_has_read_a_long_history(cluster, monkeypatch):
    monkeypatch.setattr(past_runs, "ROWS_SEARCHED", 2)
    cluster.add_hosts()
    for _ in range(6):
        job = cluster.submit()
        cluster.advance(100)
        cluster.finish(job)
    assert look(cluster).complete_since == START - 600
    monkeypatch.setattr(handler, "MOST_SHARES", 4)
    seen = look(cluster)
    assert (seen.complete_since - START, len(seen.rows[0].bars)) == (200, 4)
    monkeypatch.setattr(handler, "MOST_PAGES", 1)
    assert look(cluster).complete_since == START + 500


def test_a_job_that_ends_while_the_answer_is_made_is_shown_once(cluster):
    cluster.add_hosts()
    job, commits = cluster.submit(), iter([False, True])
    seen = look(cluster, meanwhile=lambda: next(commits) and cluster.finish(job))
    assert [bar.job for bar in seen.rows[0].bars] == [job]


def test_the_default_window_fits_the_reservation_and_not_the_longest_limit(cluster):
    cluster.add_hosts(slots=3)
    cluster.submit("-l h_rt=720:0:0")
    cluster.submit("-l h_rt=1:0:0")
    cluster.submit("-pe smp 2 -R y")
    seen = look(cluster, since=None, until=None)
    assert (seen.since - START, seen.until - START) == (-1800, 5400)


@pytest.mark.parametrize(
    ("since", "until", "field"), [(0, None, "until"), (None, 0, "since"), (5, 5, "until")]
)
def test_half_a_window_or_an_empty_one_is_refused(cluster, since, until, field):
    with pytest.raises(Problem) as refused:
        look(cluster, since, until)
    assert refused.value.field == field
