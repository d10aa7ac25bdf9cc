import pytest
from support.model import ALICE

from gridherd.master.retention import needed_by
from gridherd.master.usage.tray import Tray
from gridherd.model.refusals import Refused
from gridherd.model.settings import ClusterSetting, SitePolicy
from gridherd.spool import retention
from gridherd.spool.schema import TABLES
from gridherd.spool.usage import Mark, moving_batch


def sweep(cluster, ended_before=None):
    forgotten, after, steps = [], 0, 0
    while after is not None:
        jobs, after = retention.prune(
            cluster.spool, after, ended_before or cluster.now + 1, needed_by(cluster.state)
        )
        forgotten, steps = forgotten + jobs, steps + 1
    return forgotten, steps


def run(cluster, options=""):
    cluster.finish(job := cluster.submit(options))
    return job


@pytest.fixture(autouse=True)
def host(cluster):
    cluster.add_hosts(slots=4)


def test_only_jobs_that_ended_long_ago_are_forgotten_and_no_number_comes_again(cluster):
    waiting, old = cluster.submit("-h"), run(cluster)
    cluster.advance(100)
    young, last = run(cluster), run(cluster)
    assert sweep(cluster, cluster.now - 50)[0] == [old]
    assert sweep(cluster)[0] == [young]
    assert [cluster.spool.job(id) is not None for id in (waiting, old, young, last)] == [
        True,
        False,
        False,
        True,
    ]
    cluster.restart_master()
    assert run(cluster) == last + 1
    assert cluster.spool.usage.last() == 4


def test_a_large_job_goes_in_small_steps_and_leaves_no_row(cluster, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_DELETED", 10)
    cluster.delete(job := cluster.queue(50))
    cluster.delete(cluster.queue(1))
    forgotten, steps = sweep(cluster)
    assert forgotten == [job] and steps > 5
    for table in "progress", "procs", "history", "interventions", "grid_events", "courses":
        assert not cluster.spool.fetch(f"SELECT 1 FROM {table} WHERE job = ?", [job])


def test_each_table_has_been_thought_of():
    pruned = {"jobs", "progress", "courses", *retention._LONG_TABLES}
    self_clearing = {"running", "outbox", "journal", "receipts", "tokens", "usage_mark"}
    assert set(TABLES) - pruned - self_clearing == {
        "cluster",
        "masters",
        "hosts",
        "settings",
        "usage",
        "authority",
    }


def test_a_job_stays_until_its_usage_record_is_written(cluster):
    cluster.configure(SitePolicy("global", usage_records="/records"))
    first, _, _ = (run(cluster) for _ in range(3))
    assert sweep(cluster)[0] == []
    cluster.spool.commit(moving_batch(Mark(0, 0), Mark(1, 1)))
    assert sweep(cluster)[0] == [first]


def test_a_job_stays_while_an_unfinished_one_names_it(cluster):
    first = cluster.submit()
    key = cluster.spool.job(first).submission.request_key
    second = cluster.submit(f"-h -hold_jid {first}")
    cluster.finish(first)
    run(cluster)
    assert sweep(cluster)[0] == []
    assert cluster.spool.job_by_request(ALICE.uid, key).id == first
    cluster.delete(second)
    assert first in sweep(cluster)[0]


@pytest.mark.parametrize("days", [-1, 1, 6, 10**9])
def test_a_history_too_short_for_repeated_requests_is_refused(cluster, days):
    with pytest.raises(Refused, match="history_days"):
        cluster.change(ClusterSetting, history_days=days)


def test_a_replaced_master_can_neither_show_nor_spoil_usage_records(tmp_path):
    old, new = Tray(str(tmp_path), "c", 9), Tray(str(tmp_path), "c", 10)
    old.fill([(1, "one"), (2, "two")])
    assert old.show([1]) == (1, None)
    assert new.holds() == [2]
    assert old.show([2])[0] == 0
    old.fill([(3, "stale")])
    assert Tray(str(tmp_path), "c", 11).holds() == [2]
    assert len(list(tmp_path.glob(".*"))) == 1
