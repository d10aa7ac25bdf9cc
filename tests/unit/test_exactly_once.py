"""Crashes and lost messages at random points, with the real core, spool and ledgers."""

import random
from collections import Counter

import pytest
from support.model import ALICE

from gridherd.core.control import on_delete
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.tasks import SINGLE


class Chaos:
    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.unacknowledged, self.acknowledged, self.deleted = set(), set(), set()
        self.exit_codes = {}

    def submit(self, host):
        after = f"-hold_jid {self.random.randint(1, 9)}" * (self.random.random() < 0.3)
        self.unacknowledged.add(self.cluster.accept(f"-t 1-{self.random.randint(1, 4)} {after}"))

    def commit(self, host):
        self.cluster.commit()
        self.acknowledged |= self.unacknowledged

    def delete(self, host):
        if jobs := list(self.cluster.state.jobs.values()):
            job = self.random.choice(jobs)
            self.deleted.add(job.id)
            on_delete(self.cluster.state, job, job.tasks.everything(), ALICE, self.cluster.now)

    def crash_master(self, host):
        self.unacknowledged.clear()
        self.cluster.crash_master()

    def flap(self, host):
        (self.cluster.cut if host.linked else self.cluster.link)(host.facts.name)

    def deliver(self, host):
        if not host.linked:
            self.cluster.link(host.facts.name)
        if host.inbox:
            host.take_instruction()
        if host.outbox:
            self.cluster.hear_from(host.facts.name)

    def end_a_task(self, host, codes=(0, 1, 7, 99)):
        if host.processes:
            id = self.random.choice(list(host.processes))
            self.exit_codes[id] = self.random.choice(codes)
            host.end(id, Outcome(Cause.FINISHED, self.exit_codes[id]))

    def step(self):
        weights = {
            self.submit: 2,
            self.commit: 6,
            self.delete: 0.3,
            self.crash_master: 1,
            self.flap: 1,
            self.deliver: 14,
            self.end_a_task: 5,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        action(self.random.choice(list(self.cluster.hosts.values())))


@pytest.mark.parametrize("seed", range(40))
def test_every_acknowledged_task_runs_once_and_its_exit_code_arrives(cluster, seed):
    cluster.add_hosts(2, slots=2)
    chaos, hosts = Chaos(cluster, seed), cluster.hosts.values()
    for _ in range(400):
        chaos.step()
        assert all(len(host.processes) <= 2 for host in hosts)
    cluster.restart_master()
    while cluster.running():
        for host in hosts:
            chaos.end_a_task(host, codes=[0])
        cluster.run()

    assert not cluster.state.jobs and not any(host.ledger.entries for host in hosts)
    assert set((cluster.hosts["node1"].starts + cluster.hosts["node2"].starts).values()) == {1}
    history = {past.id: past for job in chaos.acknowledged for _, past in cluster.spool.history(job)}
    assert {id: history[id].outcome.exit_code for id in chaos.exit_codes} == chaos.exit_codes
    for job in chaos.acknowledged - chaos.deleted:
        ended = sorted(id.task for id, past in history.items() if id.job == job and past.final)
        assert ended == list(range(1, len(cluster.spool.job(job).tasks) + 1))
    told = Counter()
    for entry in cluster.spool.journal.after(0, 10**6):
        told.update((entry.job, entry.kind.replace("removed", "ended")) for _ in SINGLE.each(entry.tasks))
    for job in chaos.acknowledged:
        count = len(cluster.spool.job(job).tasks)
        assert [told[job, kind] for kind in ("submitted", "ended", "finished")] == [count] * 3
