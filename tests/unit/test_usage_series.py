"""Slots in use and waits over time, against a plain count and on the real spool."""

import asyncio
import math
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import Engine
from support.model import BOB, START
from support.routed import Routed

from gridherd.master.usage import trends
from gridherd.master.usage.tally import MOST_PAIRS, Tally
from gridherd.model.api.series import Waits
from gridherd.model.settings import Project
from gridherd.spool import usage


@pytest.fixture
def watch(monkeypatch):
    """Gives a cluster's series of the last hour, each time from the same cache."""
    monkeypatch.setattr(usage, "SPELLS_SEARCHED", 2)

    def begin(cluster):
        monkeypatch.setattr(trends, "time", SimpleNamespace(time=lambda: cluster.now))
        kept = trends.Trends(Engine(cluster))
        return lambda by="user", most=10: asyncio.run(kept.up_to_now("hour")).series(by, most)

    return begin


def used(series):
    return {consumer.name: consumer.slot_s for consumer in series.consumers}


def test_a_run_counts_once_while_it_runs_and_after_and_leaves_with_the_window(cluster, watch):
    series = watch(cluster)
    cluster.add_hosts(slots=4)
    assert (series().consumers, series().all_waits) == ([], Waits(0, None, None))
    first, second = cluster.submit("-pe smp 4"), cluster.submit("-t 1-3", owner=BOB)
    cluster.advance(90)
    (alice,) = series().consumers
    assert (alice.slots[-3:], alice.slot_s, alice.used_slots) == ([0, 4, 4], 360, 4)
    cluster.finish(first)
    cluster.advance(60)
    assert used(series()) == {"alice": 360, "bob": 180}
    for task in 1, 2, 3:
        cluster.finish(second, task)
    cluster.advance(60)
    alice, bob = (found := series()).consumers
    assert (alice.slots[-4:], bob.slots[-4:]) == ([4, 2, 0, 0], [0, 1.5, 1.5, 0])
    assert (bob.starts, bob.mean_wait_s, bob.longest_wait_s, bob.used_slots) == (3, 90, 90, 0)
    assert [step.starts for step in found.waits[-4:]] == [1, 3, 0, 0]
    assert found == watch(cluster)()
    cluster.advance(3600 - 120)
    assert used(series()) == {"bob": 90}
    cluster.advance(10 * 3600)
    assert series().consumers == []


def test_groups_are_summed_and_so_is_whoever_is_not_named(cluster, watch):
    series = watch(cluster)
    cluster.add_hosts(slots=8)
    cluster.configure(Project("cms"))
    ended = cluster.submit("-P cms -pe smp 2")
    cluster.submit("-P cms", owner=BOB)
    cluster.submit("-pe smp 4", owner=BOB)
    cluster.advance(10)
    cluster.finish(ended)
    assert used(series("group")) == {"": 40, "cms": 30}
    assert list(used(series("user", 1)).items()) == [("bob", 50), (None, 20)]


def test_a_routed_job_waits_until_its_engine_starts_it(watch):
    series = watch(cluster := Routed())
    job = cluster.submit()
    cluster.stand(job)
    cluster.advance(100)
    assert series().consumers == []
    cluster.begin(job)
    cluster.advance(20)
    (alice,) = series().consumers
    assert (alice.slot_s, alice.mean_wait_s) == (20, 100)


def test_a_clock_that_is_set_back_starts_the_count_afresh(cluster, watch):
    series = watch(cluster)
    cluster.add_hosts()
    job = cluster.submit()
    cluster.advance(30)
    cluster.finish(job)
    cluster.now += 86400
    assert used(series()) == {}
    cluster.now -= 86400
    assert used(series()) == {"alice": 30}


def test_groups_without_number_are_summed_until_the_old_ones_have_left_the_window():
    tally = Tally("hour")
    tally.slide_to(START)
    tally.add([("ann", f"g{n}", "", 1, 1, 0, START - 101, START - 100) for n in range(MOST_PAIRS - 1)])
    tally.add([("bob", group, "", 1, 1, 0, START - 9, START) for group in ("last", "beyond")])
    assert used(tally.series("user", 9)) == {"ann": MOST_PAIRS - 1, "bob": 18}
    tally.slide_to(START + 3480)
    tally.add([("bob", "new", "", 1, 1, 0, START, START + 5)])
    assert used(tally.series("group", 9)) == {"last": 9, "new": 5, None: 9}


@settings(max_examples=50)
@given(
    st.lists(
        st.tuples(st.integers(1, 64), st.floats(-5000, 100), st.floats(0, 6000)), min_size=1, max_size=8
    ),
    st.floats(1, 4000),
)
def test_each_step_has_the_overlap_of_the_runs_with_it(runs, later):
    tally, now = Tally("hour"), START + later
    tally.slide_to(START)
    spells = [("ann", "", "", slots, 1, 0, START + at, START + at + length) for slots, at, length in runs]
    tally.add([spell for spell in spells if spell[-1] <= START])
    tally.slide_to(now)
    tally.add([spell for spell in spells if spell[-1] > START])
    found = [consumer.slots for consumer in tally.series("user", 1).consumers] or [[0] * 60]
    for step, mean in enumerate(found[0]):
        begin = tally.since + step * 60
        end = min(begin + 60, now)
        overlap = sum(spell[3] * max(min(spell[-1], end) - max(spell[-2], begin), 0) for spell in spells)
        assert mean * (end - begin) == pytest.approx(overlap, abs=0.01)


@given(st.lists(st.floats(0, 3e7), min_size=1, max_size=30))
def test_quantiles_of_waits_are_as_exact_as_promised_and_reruns_have_no_wait(waits):
    tally = Tally("day")
    tally.slide_to(START)
    tally.add([("ann", "", "", 1, 1, START - wait, START, START) for wait in waits])
    tally.add([("ann", "", "", 1, 2, 0, START, START)])
    found = tally.series("user", 1).all_waits
    assert found.starts == len(waits)
    for value, fraction in (found.median_s, 0.5), (found.p95_s, 0.95):
        exact = sorted(waits)[math.ceil(fraction * len(waits)) - 1]
        assert value == pytest.approx(exact, rel=0.03, abs=0.0101)
