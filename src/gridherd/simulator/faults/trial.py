"""One run: a storm of work and faults, and then a calm in which all work must end."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from gridherd.core.configuring import on_configure
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.hosts import HostFacts
from gridherd.model.settings import (
    GLOBAL,
    CheckpointEnvironment,
    Consumed,
    HostSetting,
    Queue,
    Resource,
    putting,
)
from gridherd.simulator.faults.host import Host
from gridherd.simulator.faults.master import Disk, Doom, Master
from gridherd.simulator.faults.network import LONGEST_DELAY
from gridherd.simulator.faults.users import Users
from gridherd.simulator.faults.witness import LICENCES, Witness
from gridherd.simulator.faults.world import Violation, World

HOSTS, SLOTS = 3, 2
JOBS, MEDDLINGS, FAULTS = 8, 5, 9
STORM = 70.0
LONGEST_OUTAGE = 45.0
LONGEST_CLOCK_STEP = 600.0
# The workload takes a small part of this, even if a host's pause is lengthened by every clock step.
CALM = 7200.0
PATIENCES = 12, 40, 300
LEASES = 0, 0, 16, 16, 16, 28


@dataclass(frozen=True, slots=True)
class Verdict:
    seed: int
    violation: str | None
    steps: int
    jobs: int
    attempts: int
    story: list[str]


def run_trial(seed: int) -> Verdict:
    trial, violation = Trial(seed), None
    try:
        trial.run()
    except Violation as error:
        violation = str(error)
    except Exception:
        violation = f"a daemon would have failed:\n{traceback.format_exc(limit=-4).rstrip()}"
    finally:
        trial.disk.close()
    counts = trial.steps, len(trial.witness.wishes), len(trial.witness.runs)
    return Verdict(seed, violation, *counts, trial.world.story)


class Trial:
    def __init__(self, seed: int) -> None:
        self.world = World(seed)
        self._max_unheard = self.world.random.choice(PATIENCES)
        self.witness = Witness(outwaits_silence=self._max_unheard == max(PATIENCES))
        self.disk = Disk()
        self.steps = 0
        self._masters: list[Master] = []
        self._users = Users(self.world, self.witness, self._masters)
        self._hosts: list[Host] = []

    def run(self) -> None:
        world = self.world
        self._set_up()
        self._plan_storm()
        calm_at = world.now + STORM
        self._run_until(lambda: world.now >= calm_at)
        self._calm_down()
        self._run_until(lambda: not (self._users.unanswered or any(m.is_alive for m in self._masters[:-1])))
        self._users.release_all()
        self._run_until(self._is_over)
        self.witness.check_history(self._ruler.spool)

    def _run_until(self, is_reached: Callable[[], bool]) -> None:
        while not is_reached():
            self.world.take_step()
            self.steps += 1
            self.witness.check_queue(self._ruler.state.jobs)
            if self.world.now > STORM + CALM:
                raise Violation(
                    f"the work does not end: jobs {sorted(self._ruler.state.jobs)} are in the queue"
                )

    @property
    def _ruler(self) -> Master:
        return self._masters[-1]

    def _is_over(self) -> bool:
        if self._ruler.state.jobs or self._users.unanswered or self.witness.alive or not self._ruler.is_idle:
            return False
        return all(host.execd and not host.execd.ledger.entries for host in self._hosts)

    def _set_up(self) -> None:
        self._take_over()
        state = self._ruler.state
        queue = state.settings.all(Queue)["all.q"]
        settings = putting(
            Resource("licence", shortcut="licence", consumed=Consumed.PER_SLOT),
            HostSetting(GLOBAL, complex_values={"licence": str(LICENCES)}),
            CheckpointEnvironment("saving", interface="cpr", when="xmr", ckpt_command="c", clean_command="c"),
            replace(queue, values=replace(queue.values, ckpt_list=("saving",))),
        )
        on_configure(state, settings, self._ruler.clock.wall)
        self._set_lease()
        self._run_until(lambda: not self._users.unanswered)
        for number in range(1, HOSTS + 1):
            facts = HostFacts(f"node{number}", SLOTS, 2**33, "lx-amd64", cores=SLOTS, disk=2**40)
            self._hosts.append(Host(self.world, self.witness, facts, self._masters, self._users.on_start))

    def _plan_storm(self) -> None:
        world = self.world
        for _ in range(JOBS):
            world.within(STORM * 0.7, self._users.submit)
        for _ in range(MEDDLINGS):
            world.within(STORM, self._users.meddle)
        # A run with few kinds of fault has more of each, and so meets the same one twice in a row.
        faults = [
            self._crash_master,
            self._freeze_master,
            self._doom_a_commit,
            self._break_link,
            self._partition,
            self._kill_execd,
            self._kill_shepherd,
            self._reboot,
            self._step_clock,
            self._set_lease,
        ]
        faults = world.random.sample(faults, world.random.randint(2, len(faults)))
        seconds = 0.0
        for fault in world.random.choices(faults, k=FAULTS):
            # Some strike while the one before is still being dealt with.
            seconds = seconds + world.random.random() if world.chance(0.3) else world.random.uniform(0, STORM)
            world.after(min(seconds, STORM - world.now), fault)
        world.after(0, self._stand_by)

    def _calm_down(self) -> None:
        self.world.tell("world", "the faults stop")
        self.world.is_stormy = False
        for master in self._masters:
            master.doom = None

    def _stand_by(self) -> None:
        if not self._ruler.is_alive or (self._ruler.is_frozen and self.world.chance(0.5)):
            self._take_over()
        # Nothing else would stop a replaced master that has nothing to write. A real one loses its lock.
        for master in self._masters[:-1] if not self.world.is_stormy else ():
            if master.answers:
                master.die("steps down")
        self.world.within(8, self._stand_by)

    def _take_over(self) -> None:
        self._masters.append(Master(self.world, self.witness, self.disk))

    def _strike(self, what: str) -> Host:
        host = self.world.random.choice(self._hosts)
        self.world.tell(host.facts.name, what)
        return host

    def _flow(self) -> None:
        for host in self._hosts:
            for pipe in list(host.pipes):
                pipe.flow()

    def _crash_master(self) -> None:
        if self._ruler.is_alive:
            self._ruler.die("crashes")
            self._flow()

    def _freeze_master(self) -> None:
        if not (master := self._ruler).answers:
            return
        self.world.tell(master.name, "freezes")
        master.is_frozen = True
        self.world.after(seconds := self.world.random.uniform(0, LONGEST_OUTAGE / 2), master.thaw)
        self.world.after(seconds, self._flow)
        for host in self._hosts:
            if host.execd and host.execd.master is master and self.world.chance(0.5):
                self.world.within(LONGEST_DELAY, host.execd.hang_up)

    def _doom_a_commit(self) -> None:
        self._ruler.doom = self.world.random.choice(list(Doom))

    def _break_link(self) -> None:
        if execd := self._strike("its link breaks").execd:
            execd.sever()

    def _partition(self) -> None:
        def heal() -> None:
            self.world.tell(host.facts.name, "can be reached again")
            host.is_cut_off = False
            if host.execd and self.world.chance(0.5):
                host.execd.sever()
            self._flow()

        host = self._strike("is cut off")
        host.is_cut_off = True
        self.world.within(LONGEST_OUTAGE, heal)

    def _kill_execd(self) -> None:
        host = self._strike("its execd is killed")
        host.kill_execd()
        self.world.within(LONGEST_OUTAGE, host.start_execd)

    def _kill_shepherd(self) -> None:
        """Only where an execd is there to kill its job."""
        shepherds = [
            s for host in self._hosts if host.execd for s in host.shepherds.values() if s.run.is_alive
        ]
        if shepherds:
            self.world.random.choice(shepherds).end(Outcome(Cause.LOST))

    def _reboot(self) -> None:
        host = self._strike("loses power")
        self.witness.saw_a_reboot = True
        host.lose_power()
        self.world.within(LONGEST_OUTAGE, host.start_execd)

    def _step_clock(self) -> None:
        step = self.world.random.uniform(-LONGEST_CLOCK_STEP, LONGEST_CLOCK_STEP)
        what = f"its clock steps by {step:+.0f} s"
        if self.world.chance(0.7):
            self.world.tell(self._ruler.name, what)
            self._ruler.clock.error += step
        else:
            self._strike(what).clock.error += step

    def _set_lease(self) -> None:
        self._users.set_lease(self.world.random.choice(LEASES), self._max_unheard)
