"""The workload: people who submit and control jobs, and try again until they get an answer."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.core import control, moving, parts
from gridherd.core.admission import Submit, on_submit
from gridherd.core.configuring import on_configure
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.model.attempts import Part
from gridherd.model.condor.ads import ProcAds
from gridherd.model.invocation import Invocation
from gridherd.model.jobs import Hold
from gridherd.model.refusals import Refused
from gridherd.model.settings import putting
from gridherd.model.spec import After, Dependency, Identity, JobSpec, Origin
from gridherd.simulator.faults.master import Master
from gridherd.simulator.faults.witness import Run, Wish, Witness
from gridherd.simulator.faults.world import EPOCH, Step, World

OWNERS = Identity(1000, "first", 1000, "users"), Identity(1001, "second", 1000, "users")
PATIENCE = 3.0


class Kind(NamedTuple):
    # Options of `qsub`, or else attributes of a cluster's ad.
    options: str
    tasks: int = 1
    slots: int = 1
    can_move: bool = False
    licences: int = 0


KINDS = (
    Kind("-r n"),
    Kind("-r y", can_move=True),
    Kind("-r n -t 1-3", tasks=3),
    Kind("-r y -t 1-4 -tc 2", tasks=4, can_move=True),
    Kind("-r y -t 1-3 -l licence=1", tasks=3, can_move=True, licences=1),
    Kind("-r n -l licence=2", licences=2),
    Kind("-ckpt saving", can_move=True),
    Kind("-ckpt saving -t 1-2", tasks=2, can_move=True),
    Kind("-r n -pe smp 2 -l h_rt=60", slots=2),
    Kind("-r y -pe mpi 3 -R y -l h_rt=60", slots=3, can_move=True),
    Kind("-r n -pe mpi 4", slots=4),
    Kind("JobUniverse=5", tasks=3, can_move=True),
    Kind("JobUniverse=11 MinHosts=3", slots=3, can_move=True),
)


@cache
def _spec_of(kind: Kind) -> JobSpec:
    words = kind.options.split()
    if kind.options.startswith("-"):
        invocation = Invocation((*words, "-b", "y", "job"), directory="/", environment={"TZ": "UTC"})
        return parse_qsub(invocation, (), EPOCH).spec
    attributes = {"Cmd": '"/job"'} | dict(word.split("=") for word in words)
    return spec_of(ProcAds(kind.tasks, attributes), Origin("node1"))


class Users:
    def __init__(self, world: World, witness: Witness, masters: list[Master]) -> None:
        self._world, self._witness, self._masters = world, witness, masters
        self.unanswered = 0

    def submit(self) -> None:
        world, wishes = self._world, self._witness.wishes
        kind = world.random.choice(KINDS)
        spec, key = _spec_of(kind), f"request{len(wishes) + 1}"
        wish = Wish(key, kind.tasks, kind.slots, kind.can_move, kind.licences, is_held=False)
        if not spec.ads and world.chance(0.15):
            wish.is_held, spec = True, replace(spec, held=True)
        if not spec.ads and world.chance(0.3) and (predecessor := self._any_job()):
            wish.after, wish.needs_success = predecessor, world.chance(0.5)
            after = After.SUCCESS if wish.needs_success else After.END
            spec = replace(spec, dependencies=(Dependency(after, str(predecessor.id)),))
        wishes[key] = wish
        request = partial(self._submit, wish, spec, world.random.choice(OWNERS))
        self._ask(
            f"{key}: {kind.options}" + f", after job {wish.after and wish.after.id}" * bool(wish.after),
            request,
        )
        if world.mishap(0.3):
            world.within(world.random.choice((0.3, 30)), partial(self._ask, f"{key} again", request))

    def meddle(self) -> None:
        if wish := self._any_job():
            acts = (
                self._delete,
                self._abandon,
                self._hold,
                self._release,
                self._move,
                self._move,
                self._suspend,
            )
            self._act(wish, self._world.random.choice(acts))

    def release_all(self) -> None:
        for wish in self._witness.wishes.values():
            self._act(wish, self._release)

    def set_lease(self, seconds: int, max_unheard: int) -> None:
        def request(master: Master) -> None:
            self._witness.saw_a_lease |= bool(seconds)
            before = master.state.settings.cluster
            setting = replace(before, reschedule_unknown=str(seconds), max_unheard=str(max_unheard))
            on_configure(master.state, putting(setting), master.clock.wall)

        self._ask(f"set reschedule_unknown {seconds}", request)

    def on_start(self, run: Run) -> None:
        """An MPI job starts a process on each of its other hosts."""

        def request(host: str, master: Master) -> None:
            part = Part(JobSpec("part", "part"), host)
            if run.is_alive:
                with suppress(Refused):
                    parts.on_start_part(master.state, run.id.job, run.id.task, host, part, master.clock.wall)

        for share in run.attempt.grant.shares[1:] if not run.attempt.proc else ():
            self._ask(f"qrsh -inherit {share.host} for {run.id}", partial(request, share.host))

    def _any_job(self) -> Wish | None:
        known = [wish for wish in self._witness.wishes.values() if wish.id]
        return self._world.random.choice(known[-4:]) if known else None

    def _ask(self, what: str, request: Callable[[Master], Step | None]) -> None:
        """The request may return what to do with its answer."""
        world, is_answered = self._world, False

        def hear(master: Master, on_answer: Step | None) -> None:
            nonlocal is_answered
            if not world.mishap(0.1):
                self.unanswered, is_answered = self.unanswered - (not is_answered), True
                world.tell(master.name, f"confirms {what}")
                if on_answer:
                    on_answer()

        def send() -> None:
            if not is_answered:
                world.after(PATIENCE, send)
                if masters := [master for master in self._masters if master.answers]:
                    master = world.random.choice(masters)
                    world.tell(master.name, f"is asked: {what}")
                    master.after_commit(partial(hear, master, request(master)))

        self.unanswered += 1
        world.after(0, send)

    def _submit(self, wish: Wish, spec: JobSpec, owner: Identity, master: Master) -> Step:
        state, spool = master.state, master.spool
        if id := state.dropped_requests.get((owner.uid, wish.key)):
            return partial(self._acknowledge, wish, id)
        if (job := spool.job_by_request(owner.uid, wish.key)) is None:
            stored = {d.reference: spool.latest_jobs(d.reference, owner.user) for d in spec.dependencies}
            finished = {name: jobs for name, jobs in stored.items() if not state.find(name)}
            job = on_submit(state, Submit(spec, owner, wish.key, finished), master.clock.wall)
        return partial(self._acknowledge, wish, job.id)

    def _acknowledge(self, wish: Wish, id: int) -> None:
        self._world.tell("user", f"knows {wish.key} as job {id}")
        self._witness.on_acknowledged(wish, id)

    def _act(self, wish: Wish, act: Callable[[Wish, Master, LiveJob], None]) -> None:
        def request(master: Master) -> None:
            if job := master.state.jobs.get(wish.id or 0):
                act(wish, master, job)

        self._ask(f"{act.__name__.lstrip('_')} job {wish.id}", request)

    def _delete(self, wish: Wish, master: Master, job: LiveJob, *, force: bool = False) -> None:
        wish.is_deleted = True
        control.on_delete(
            master.state, job, job.tasks.everything(), job.owner, master.clock.wall, force=force
        )

    def _abandon(self, wish: Wish, master: Master, job: LiveJob) -> None:
        wish.is_abandoned = True
        self._delete(wish, master, job, force=True)

    def _hold(self, wish: Wish, master: Master, job: LiveJob) -> None:
        control.on_hold(master.state, job, job.tasks.everything(), {Hold.USER}, job.owner, master.clock.wall)

    def _release(self, wish: Wish, master: Master, job: LiveJob) -> None:
        wish.is_held = False
        control.on_release(
            master.state, job, job.tasks.everything(), {Hold.USER}, job.owner, master.clock.wall
        )

    def _move(self, wish: Wish, master: Master, job: LiveJob) -> None:
        for attempt in list(job.running.values()):
            moving.on_reschedule(master.state, attempt, job.owner, master.clock.wall)

    def _suspend(self, wish: Wish, master: Master, job: LiveJob) -> None:
        """This migrates a job that makes checkpoints."""
        for attempt in list(job.running.values()):
            moving.on_suspend(master.state, attempt, job.owner, master.clock.wall)
