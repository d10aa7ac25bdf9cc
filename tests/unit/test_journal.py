import pytest

from gridherd.master.remote.events import _cursor, _read
from gridherd.model.api.problems import Problem
from gridherd.model.jobs import Hold
from gridherd.spool import journal


def told(cluster, job):
    cluster.commit()
    return [entry.kind for entry in cluster.spool.journal.after(0, 10_000) if entry.job == job]


def test_a_task_that_comes_back_is_told_of_each_time(cluster):
    cluster.add_hosts()
    job = cluster.submit()
    for code in 99, 100:
        cluster.finish(job, code=code)
    cluster.clear_error(job)
    cluster.finish(job)
    assert (
        told(cluster, job)
        == "submitted started requeued started error released started ended finished".split()
    )


def test_only_the_first_hold_and_the_last_release_are_told(cluster):
    job = cluster.submit("-h")
    cluster.hold(job, hold=Hold.OPERATOR)
    cluster.release(job)
    assert told(cluster, job) == ["submitted", "held"]
    cluster.release(job, hold=Hold.OPERATOR)
    assert told(cluster, job) == ["submitted", "held", "released"]


def test_what_policy_does_is_told(cluster):
    cluster.add_hosts()
    job = cluster.queue(OnExitHold="true", PeriodicRemove="JobStatus == 5")
    cluster.finish(job)
    assert told(cluster, job) == "submitted started held requeued removed finished".split()


def test_a_job_that_a_predecessor_takes_along_ends(cluster):
    first = cluster.submit("-h")
    second = cluster.submit(f"-hold_jid_ok {first}")
    cluster.delete(first)
    assert told(cluster, second) == ["submitted", "ended", "finished"]


def test_what_was_not_committed_is_never_told(cluster):
    job = cluster.accept()
    cluster.restart_master()
    assert told(cluster, job) == []


def test_any_stretch_can_be_read_until_it_is_too_old(cluster, monkeypatch):
    monkeypatch.setattr(journal, "ENTRIES_KEPT", 100)
    cluster.submit()
    for _ in range(1199):
        cluster.accept()
    cluster.spool.commit(journal.journal_batch(cluster.state.changes.journal))
    kept = cluster.spool.journal
    extent = kept.extent()
    assert (extent.start, extent.end) == (751, 1200)
    for position, most in (751, 1), (1000, 2), (1001, 300), (800, 260), (1200, 5):
        entries = _read(kept, _cursor(extent, position), most)[2]
        assert [entry.job for entry in entries] == list(range(position + 1, 1201))[:most]
    for position, code in (750, "cursor_expired"), (1201, "bad_cursor"):
        with pytest.raises(Problem) as raised:
            _read(kept, _cursor(extent, position), 1)
        assert raised.value.code == code
