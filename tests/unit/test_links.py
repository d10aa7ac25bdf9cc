"""What hosts are told, and when. The fault simulator rarely lines up the faults that these rules are for."""

import asyncio
import random
import time

import pytest
from msgspec.structs import replace

from gridherd.client.uplink import LONGEST_SPREAD, Uplink
from gridherd.core.configuring import on_configure
from gridherd.core.endings import on_reports
from gridherd.core.leases import on_watch
from gridherd.core.links import Link, Links
from gridherd.core.parts import on_start_part
from gridherd.host.lease import Lease
from gridherd.model.attempts import Cause, Outcome, Part, Result
from gridherd.model.hosts import Ended, Heartbeat, Kill, Launch, LeaseTerms, Load, Welcome
from gridherd.model.settings import ClusterSetting, putting
from gridherd.model.spec import JobSpec
from gridherd.wire.home import Home
from gridherd.wire.system import System

IDLE = Load(0, 0, 0)


class Recorded(Link):
    def __init__(self):
        super().__init__()
        self.sent = []

    def send(self, messages):
        self.sent += messages


@pytest.fixture
def links(cluster):
    cluster.add_hosts(2, slots=1)
    cluster.change(ClusterSetting, reschedule_unknown="100")
    return Links()


def join(cluster, links, link=None, lease=100):
    hello = replace(cluster.hosts["node1"].hello(), heartbeat=Heartbeat(0, IDLE, lease))
    links.join(cluster.state, link := link or Recorded(), hello, Welcome("token", 1), cluster.now, 0)
    return link


def test_a_lease_is_neither_granted_nor_lifted_before_a_commit(cluster, links):
    join(cluster, links)
    cluster.run()
    for length in 100, 0:
        setting = replace(cluster.state.settings.cluster, reschedule_unknown=str(length))
        on_configure(cluster.state, putting(setting) if not length else {}, cluster.now)
        link = join(cluster, links)
        changes = cluster.state.take_changes()
        assert list(map(type, link.sent)) == [Welcome] and changes.has_records
        assert links.address(changes, cluster.state)[link][0].lease == length


def test_a_launch_follows_the_terms_of_its_lease(cluster, links):
    cluster.submit("-r y -q *@node1")
    cluster.hosts["node1"].ledger.entries.clear()
    link = join(cluster, links, lease=None)
    kinds = list(map(type, links.address(cluster.state.take_changes(), cluster.state)[link]))
    assert kinds.index(LeaseTerms) < kinds.index(Launch)


def test_a_lease_that_was_lifted_and_set_again_counts_only_once_it_is_confirmed_again(cluster, links):
    job = cluster.submit("-r y -q *@node1")
    join(cluster, links)
    cluster.change(ClusterSetting, reschedule_unknown="0")
    links.hear(cluster.state, "node1", [Heartbeat(1, IDLE, 100)], cluster.now, 1)
    cluster.change(ClusterSetting, reschedule_unknown="100")
    on_watch(cluster.state, cluster.now, 10_000)
    assert cluster.state.jobs[job].running


def test_a_host_has_one_heartbeat_under_way_and_confirms_new_terms_at_once():
    ends = []
    lease = Lease(ends.append)
    assert lease.beat(5, IDLE).lease is None and not lease.may_beat
    assert lease.on_terms(LeaseTerms(5, 25, 100)) == 0 and lease.may_beat
    assert lease.beat(6, IDLE).lease == 100
    assert (lease.on_terms(LeaseTerms(6, 25, 100)), ends) == (25, [105, 106])


def test_a_hello_that_a_later_connection_has_overtaken_is_outdated(cluster, links):
    early, hello = Recorded(), cluster.hosts["node1"].hello()
    assert not links.is_outdated(early, hello)
    join(cluster, links)
    links.leave(cluster.state, "node1")
    assert links.is_outdated(early, hello) and not links.is_outdated(Recorded(), hello)


@pytest.mark.parametrize("step", [-86400, 86400])
def test_a_step_of_the_masters_clock_neither_ends_a_lease_nor_lengthens_it(cluster, links, step):
    job = cluster.submit("-r y -q *@node1")
    join(cluster, links)
    on_watch(cluster.state, cluster.now + step, 100)
    assert cluster.state.jobs[job].running and not cluster.state.hosts["node1"].silent
    on_watch(cluster.state, cluster.now + step, 105)
    assert not cluster.state.jobs[job].running


@pytest.mark.parametrize("is_silent_first", [True, False])
def test_a_part_on_a_silent_host_gets_no_grace_once_its_slot_is_free(cluster, links, is_silent_first):
    job, state = cluster.submit("-pe mpi 2"), cluster.state
    whole = cluster.attempt(job)
    part = on_start_part(state, job, 1, whole.grant.shares[1].host, Part(JobSpec("p", "p"), "k"), cluster.now)
    cluster.run()
    steps = [
        lambda: [on_watch(state, cluster.now, uptime) for uptime in (0, 1000)],
        lambda: on_reports(
            state, whole.host, [Ended(whole.id, Result(Outcome(Cause.FINISHED, 0)))], cluster.now
        ),
    ]
    for step in steps if is_silent_first else reversed(steps):
        step()
    assert job not in state.jobs and (part.host, Kill(part.id, at_once=True)) in state.changes.instructions


def test_a_host_of_many_waits_before_it_calls_again_unless_a_user_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(Uplink, "load_certificate", lambda self: None)
    monkeypatch.setattr(random, "random", lambda: (time.monotonic() / LONGEST_SPREAD + 0.9) % 1)

    async def has_turn(uplink):
        done, _ = await asyncio.wait([asyncio.create_task(uplink.await_turn())], timeout=1)
        return bool(done)

    async def turns():
        small, large, wanted = (Uplink(Home(str(tmp_path)), System("node", ["head:1"], "")) for _ in range(3))
        for uplink, hosts in (small, 2), (large, 1000), (wanted, 1000):
            uplink.on_welcome(1, hosts)
        wanted.is_wanted.set()
        return await asyncio.gather(*map(has_turn, (small, large, wanted)))

    assert asyncio.run(turns()) == [True, False, True]
