"""The scheduler against a model that tries every layout, on small clusters with random jobs."""

import itertools
import math
import random
from collections import Counter
from dataclasses import dataclass

import pytest
from support.model import ALICE, BOB, START

from gridherd.dialects.gridengine.config.quota_sets import read_quota_sets
from gridherd.model.settings import Consumed, HostSetting, Resource, SchedulerSetting

HOSTS, SLOTS, MEMORY, LICENCES, QUOTA = ("node1", "node2", "node3"), 4, 8, 3, 9


@dataclass(frozen=True)
class Wish:
    sizes: tuple
    rule: str
    seconds: float
    memory: int
    licences: int
    exclusive: bool
    reserve: str
    owner: object

    @classmethod
    def random(cls, chance, endless):
        rule = chance.choice(["$pe_slots", "$pe_slots", "$fill_up", "$round_robin", "2"])
        sizes = chance.sample(
            range(2, 13, 2) if rule == "2" else range(1, 5 if rule == "$pe_slots" else 13), 2
        )
        return cls(
            tuple(sizes[: chance.randint(1, 2)]),
            rule,
            math.inf if chance.random() < endless else chance.randint(1, 12) * 50,
            chance.choice([0, 0, 1, 3]),
            chance.choice([0, 0, 0, 2]),
            chance.random() < 0.15,
            chance.choice(["-R y", "-R n", ""]),
            chance.choice([ALICE, BOB]),
        )

    @property
    def options(self):
        resources = (
            f"h_rt={str(self.seconds).replace('inf', 'infinity')},mem={self.memory}G,lic={self.licences}"
        )
        sizes = ",".join(map(str, self.sizes))
        return f"-pe mpi {sizes} -pe_alloc {self.rule} -l {resources},excl={self.exclusive} {self.reserve}"

    def obeys(self, layout):
        counts = list(layout.values())
        by_rule = {"$pe_slots": len(counts) == 1, "2": set(counts) == {2}}.get(self.rule, True)
        return by_rule and sum(counts) in self.sizes

    def layouts(self):
        every = itertools.product(range(SLOTS + 1), repeat=len(HOSTS))
        return filter(
            self.obeys, ({h: n for h, n in zip(HOSTS, counts, strict=True) if n} for counts in every)
        )


@dataclass
class Use:
    wish: Wish
    layout: dict
    start: float
    end: float


def fits(new, others):
    """Whether `new` can be added. The others may be overbooked where it takes nothing."""
    for time in {new.start, *(use.start for use in others if new.start < use.start < new.end)}:
        uses = [new, *(use for use in others if use.start <= time < use.end)]
        for host in new.layout:
            here = [(use.wish, use.layout[host]) for use in uses if host in use.layout]
            if sum(slots for _, slots in here) > SLOTS or (
                len(here) > 1 and any(w.exclusive for w, _ in here)
            ):
                return False
            if new.wish.memory and sum(wish.memory * slots for wish, slots in here) > MEMORY:
                return False
        if new.wish.licences and sum(use.wish.licences for use in uses) > LICENCES:
            return False
        if sum(sum(use.layout.values()) for use in uses if use.wish.owner == new.wish.owner) > QUOTA:
            return False
    return True


class Trial:
    def __init__(self, cluster, seed):
        self.cluster, self.chance = cluster, random.Random(seed)
        self.endless = 0.2 * (seed % 2)
        self.wishes, self.running, self.promised = {}, {}, {}
        cluster.add_hosts(len(HOSTS), SLOTS)
        cluster.configure(Resource("lic", shortcut="lic", consumed=Consumed.PER_JOB))
        cluster.change(HostSetting, complex_values={"lic": str(LICENCES)})
        cluster.change(SchedulerSetting, max_reservation=self.chance.choice([1, 3, 32]))
        cluster.configure(*read_quota_sets(f"{{\nname q\nlimit users {{*}} to slots={QUOTA}\n}}", "file"))

    def submit(self):
        wish = Wish.random(self.chance, self.endless)
        self.wishes[self.cluster.submit(wish.options, owner=wish.owner)] = wish

    def end_a_job(self):
        """No job overruns: time goes no further than the next limit."""
        now = self.cluster.now
        job = min(self.running, key=lambda job: self.running[job].end)
        latest = min(self.running[job].end, now + 400)
        if self.chance.random() < 0.5:
            job, latest = self.chance.choice(list(self.running)), self.chance.randint(int(now), int(latest))
        self.cluster.now = latest
        # All that is due ends before the scheduler looks.
        for ended in {job, *(other for other, use in self.running.items() if use.end <= latest)}:
            del self.running[ended]
            self.cluster.end(ended)
        self.cluster.hear_all()
        self.cluster.run()

    def check(self):
        cluster, now = self.cluster, self.cluster.now
        for job in set(cluster.running()) - set(self.running):
            use = Use(self.wishes[job], cluster.layout(job), now, now + self.wishes[job].seconds)
            assert use.wish.obeys(use.layout)
            assert fits(use, self.running.values()), "overbooked"
            assert now <= self.promised.pop(job, math.inf), "started after its date"
            self.running[job] = use
        dated, undated = self.check_reservations()
        taken = [*self.running.values(), *dated.values(), *undated.values()]
        for job in set(cluster.state.jobs) - set(self.running) - set(undated):
            wish, others = self.wishes[job], [use for use in taken if use is not dated.get(job)]
            possible = [
                layout
                for layout in wish.layouts()
                if fits(Use(wish, layout, now, now + wish.seconds), others)
            ]
            assert not possible, f"job {job} fits and waits"
            assert not any(type(reason).__name__ == "InLine" for reason in cluster.why(job))

    def check_reservations(self):
        dated, undated, claims = {}, {}, self.cluster.state.scheduler.claims()
        assert set(self.promised) <= set(claims), "a reservation was withdrawn"
        for job, claim in claims.items():
            wish, layout = (
                self.wishes[job],
                dict(zip(claim.hosts, (n for _, n in claim.layout.parts), strict=True)),
            )
            assert wish.obeys(layout)
            if claim.date is None:
                undated[job] = Use(wish, layout, self.cluster.now, math.inf)
                continue
            use = Use(wish, layout, claim.date, claim.date + wish.seconds)
            assert fits(use, [*self.running.values(), *dated.values()]), "reserved twice over"
            assert claim.date <= self.promised.get(job, math.inf), "slipped"
            dated[job], self.promised[job] = use, claim.date
        return dated, undated


@pytest.mark.parametrize("seed", range(30))
def test_nothing_is_overbooked_no_date_slips_and_all_that_fits_starts(cluster, seed):
    trial = Trial(cluster, seed)
    for _ in range(50):
        (trial.end_a_job if trial.running and trial.chance.random() < 0.45 else trial.submit)()
        trial.check()
    while trial.running:
        trial.end_a_job()
        trial.check()
    for job in cluster.state.jobs:
        wish = trial.wishes[job]
        assert not any(fits(Use(wish, layout, START, math.inf), []) for layout in wish.layouts())
        assert "can never fit" in str(cluster.why(job)[0])


@pytest.mark.parametrize("seed", range(20))
def test_a_job_gets_the_most_slots_that_any_layout_has(cluster, seed):
    trial, got = Trial(cluster, seed), Counter()
    cluster.change(SchedulerSetting, max_reservation=0)
    for job in range(1, 12):
        before = list(trial.running.values())
        trial.submit()
        trial.check()
        wish = trial.wishes[job]
        sizes = [
            sum(layout.values())
            for layout in wish.layouts()
            if fits(Use(wish, layout, START, START + 1), before)
        ]
        got[job] = sum(trial.running[job].layout.values()) if job in trial.running else 0
        assert got[job] == max(sizes, default=0)
    assert any(got.values())
