"""A host: an execd with the real ledger and lease, and shepherds whose jobs only pretend."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from gridherd.host.lease import Lease
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Attempt, AttemptId, Cause, Outcome, Process, Result, Wishes
from gridherd.model.checkpoints import NO_LOG
from gridherd.model.hosts import (
    Acknowledge,
    Describe,
    Ended,
    Forget,
    FromHost,
    Hello,
    HostFacts,
    Kill,
    Launch,
    LeaseTerms,
    Load,
    Ping,
    Refuse,
    Report,
    Started,
    Steer,
    ToHost,
    Welcome,
)
from gridherd.model.jobs import Submission
from gridherd.simulator.faults.master import Master
from gridherd.simulator.faults.network import Pipe
from gridherd.simulator.faults.witness import RERUN_CODE, Run, Witness
from gridherd.simulator.faults.world import Clock, Violation, World

# A shepherd looks at its lease each second, and its job may take another to die.
LONGEST_KILL = 2.0
GRACE = 4.0
CHECKPOINT_INTERVAL = 6.0
PROCESS = Process(1, "out", "err")
IDLE = Load(0, 0, 0)


class Shepherd:
    def __init__(self, world: World, host: "Host", run: Run) -> None:
        self._world, self._host, self.run = world, host, run
        self._log = NO_LOG
        self._lease_ends: float | None = None
        self.slate: Report = Started(run.id, PROCESS)
        code = world.random.choice((0, 0, 0, 0, 1, RERUN_CODE))
        world.within(20, partial(self.end, Outcome(Cause.FINISHED, code)))
        if run.attempt.grant.checkpointing and not run.attempt.cleanup:
            world.within(CHECKPOINT_INTERVAL, self._keep_checkpointing)

    def end(self, outcome: Outcome) -> None:
        if self.run.is_alive:
            self.run.outcome = outcome
            code = "" if outcome.exit_code is None else f" with {outcome.exit_code}"
            self._world.tell(self.run.host, f"{self.run.id} ends: {outcome.cause}{code}")
            result = Result(outcome, None, self._host.clock.wall, PROCESS, checkpoints=self._log)
            self._write(Ended(self.run.id, result))

    def stop(self, cause: Cause, grace: float = 0) -> None:
        end = partial(self.end, Outcome(cause, signal=9))
        self._world.within(grace, end) if grace else end()

    def steer(self, wishes: Wishes) -> None:
        if wishes.evict is Cause.MIGRATED:
            self._checkpoint()
        if wishes.evict:
            self.stop(wishes.evict, GRACE)

    def renew_lease(self, ends: float | None) -> None:
        def look() -> None:
            if self._lease_ends == ends:
                self.stop(Cause.LEASE_EXPIRED)

        self._lease_ends, clock = ends, self._host.clock
        if ends is not None and self.run.is_alive and self.run.attempt.grant.leased:
            clock.after(max(ends - clock.uptime, 0) + self._world.random.uniform(0, LONGEST_KILL), look)

    def _keep_checkpointing(self) -> None:
        if self.run.is_alive:
            self._checkpoint()
            self._world.after(CHECKPOINT_INTERVAL, self._keep_checkpointing)

    def _checkpoint(self) -> None:
        if not self.run.is_alive:
            return
        if self._world.chance(0.7):
            self._log = replace(self._log, succeeded=self._log.succeeded + 1)
            self._world.tell(self.run.host, f"{self.run.id} saves checkpoint {self._log.succeeded}")
        else:
            self._log = replace(self._log, failed=self._log.failed + 1)
        self._write(Started(self.run.id, PROCESS, self._log))

    def _write(self, report: Report) -> None:
        self.slate = report
        if self._host.execd:
            self._host.execd.report(report)


class Host:
    def __init__(
        self,
        world: World,
        witness: Witness,
        facts: HostFacts,
        masters: list[Master],
        on_start: Callable[[Run], None],
    ) -> None:
        self.world, self.facts, self.masters = world, facts, masters
        self._witness, self._on_start = witness, on_start
        self.clock = Clock(world)
        self.boots = 1
        self.token: str | None = None
        self.epoch = 0
        self.is_cut_off = False
        self.shepherds: dict[AttemptId, Shepherd] = {}
        self.pipes: list[Pipe[list[ToHost]] | Pipe[Hello | list[FromHost]]] = []
        self.execd: Execd | None = Execd(self)

    def start(self, attempt: Attempt, job: Submission, lease_ends: float | None) -> None:
        self.world.tell(self.facts.name, f"{attempt.id} starts" + " its clean-up" * bool(attempt.cleanup))
        run = self._witness.on_start(self.facts, attempt, job)
        shepherd = self.shepherds[attempt.id] = Shepherd(self.world, self, run)
        shepherd.renew_lease(lease_ends)
        if self.execd:
            self.execd.report(shepherd.slate)
        self._on_start(run)

    def start_execd(self) -> None:
        if self.execd is None:
            self.world.tell(self.facts.name, "its execd starts")
            self.execd = Execd(self)

    def kill_execd(self) -> None:
        if self.execd:
            self.execd.hang_up()
        self.execd = None

    def lose_power(self) -> None:
        """Slates are not synced, so any result may be gone."""
        if self.execd:
            self.execd.sever()
        self.execd = None
        for id, shepherd in list(self.shepherds.items()):
            if shepherd.run.is_alive or self.world.chance(0.5):
                shepherd.end(Outcome(Cause.HOST_RESTARTED))
                shepherd.run.is_forgotten = True
                del self.shepherds[id]
        self.boots, self.clock = self.boots + 1, Clock(self.world)


class Execd:
    def __init__(self, host: Host) -> None:
        self._host, self._world = host, host.world
        self.ledger = Ledger()
        self._lease = Lease(self._renew_lease)
        self._lease_ends: float | None = None
        self._jobs: dict[int, Submission] = {}
        self._beats = 0
        self._link: tuple[Pipe[Hello | list[FromHost]], Pipe[list[ToHost]]] | None = None
        self.master: Master | None = None
        for id, shepherd in host.shepherds.items():
            self.ledger.on_found(id)
            self.ledger.on_report(shepherd.slate)
        self._world.within(1, self._dial)

    def report(self, report: Report) -> None:
        if self.ledger.on_report(report) and self._link:
            self._link[0].send([report] * (1 + self._world.mishap(0.05)))

    def hang_up(self) -> None:
        if self._link:
            self._link[0].send(None)
            self._link = self.master = None
            self._world.within(1, self._dial)

    def sever(self) -> None:
        for pipe in self._link or ():
            pipe.sever()

    def _dial(self) -> None:
        host = self._host
        if host.execd is not self:
            return
        if host.is_cut_off or not (masters := [master for master in host.masters if master.answers]):
            self._world.within(2, self._dial)
            return
        master = self.master = self._world.random.choice(masters)
        down: Pipe[list[ToHost]] = Pipe(self._world, lambda m: self._read(down, m), lambda: host.is_cut_off)
        up: Pipe[Hello | list[FromHost]] = Pipe(
            self._world, master.accept(down), lambda: host.is_cut_off or master.is_frozen
        )
        self._link = up, down
        host.pipes += up, down
        self._jobs.clear()
        ledger, beat = self.ledger, self._lease.beat(host.clock.uptime, IDLE)
        hello = Hello(host.facts, 1, str(host.boots), host.token, tuple(ledger.entries), ledger.reports, beat)
        up.send(replace(hello, epoch=host.epoch), slow=(is_slow := self._world.mishap(0.05)))
        if is_slow:
            self._world.within(3, self.hang_up)

    def _read(self, pipe: Pipe[list[ToHost]], messages: list[ToHost] | None) -> None:
        if self._host.execd is self and self._link and self._link[1] is pipe:
            if messages is None:
                self.hang_up()
            for message in messages or ():
                self._obey(message)

    def _obey(self, message: ToHost) -> None:
        host = self._host
        match message:
            case LeaseTerms():
                self._beats += 1
                host.clock.after(self._lease.on_terms(message), partial(self._beat, self._beats))
            case Ping():
                self._beat(self._beats)
            case Launch() | Kill() | Steer() | Acknowledge() if not self.ledger.on_instruction(message):
                pass
            case Launch(attempt):
                self._launch(attempt)
            case Kill(id, at_once):
                host.shepherds[id].stop(Cause.DELETED, 0 if at_once else GRACE)
            case Steer(id, wishes):
                host.shepherds[id].steer(wishes)
            # An idle shepherd's slate shows its last result to the next execd.
            case Acknowledge(id) if not self._world.mishap(0.2):
                host.shepherds.pop(id, None)
            case Describe(submission):
                self._jobs[submission.id] = submission
            case Forget(job):
                self._jobs.pop(job, None)
            case Welcome(token, epoch):
                host.token, host.epoch = token, epoch
            case Refuse(reason, try_again=False):
                raise Violation(f"{host.facts.name} is turned away, as {reason}")

    def _launch(self, attempt: Attempt) -> None:
        job, ends = self._jobs[attempt.id.job], self._lease_ends
        if attempt.grant.leased and ends is not None and ends <= self._host.clock.uptime:
            self.report(Ended(attempt.id, Result(Outcome(Cause.LEASE_EXPIRED))))
        elif self._world.mishap(0.02):
            self.report(Ended(attempt.id, Result(Outcome(Cause.HOST_UNFIT, detail="it cannot fork"))))
        else:
            self._host.start(attempt, job, ends)

    def _beat(self, number: int) -> None:
        if number == self._beats and self._host.execd is self and self._link and self._lease.may_beat:
            self._link[0].send([self._lease.beat(self._host.clock.uptime, IDLE)])

    def _renew_lease(self, ends: float | None) -> None:
        self._lease_ends = ends
        for shepherd in self._host.shepherds.values():
            shepherd.renew_lease(ends)
