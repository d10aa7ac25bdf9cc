"""What the core keeps apart between users."""

import pytest
from support.model import ALICE, BOB, Cluster

from gridherd.core.condor import local
from gridherd.core.queue_quota import check_room
from gridherd.core.roles import Tenancy
from gridherd.model.refusals import Refused


def test_a_system_cluster_has_a_quota_by_default_and_a_personal_one_has_none():
    state = Cluster().state
    check_room(state, Tenancy(0), "alice", 10**6, 10**10)
    check_room(state, Tenancy(0, "head"), "alice", 100_000, 100_000 * 6000)
    with pytest.raises(Refused, match="1G of jobs are allowed per user"):
        check_room(state, Tenancy(0, "head"), "alice", 400_000, 0)


def test_job_prio_does_not_decide_between_users_who_have_used_the_same():
    cluster = Cluster()
    first, _ = cluster.queue(), cluster.queue(owner=BOB, JobPrio=1000)
    cluster.add_hosts()
    assert cluster.running() == [first]


def test_one_user_s_local_jobs_leave_room_for_another_s(monkeypatch):
    monkeypatch.setattr(local, "MOST_ON_A_HOST", 2)
    cluster = Cluster()
    cluster.add_hosts()
    flood, other = (cluster.queue(3, owner, JobUniverse=12) for owner in (ALICE, BOB))
    assert cluster.running(flood) == cluster.running(other) == [1, 2]
