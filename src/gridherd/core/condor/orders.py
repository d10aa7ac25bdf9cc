"""Holding, releasing, removing and editing the procs that a caller selects, and saying why any was left."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from gridherd.classad import Expr
from gridherd.core import control, site
from gridherd.core.condor import procs, queue_control
from gridherd.core.condor.ads import matching
from gridherd.core.state import LiveJob, State
from gridherd.model.api.operations import Changed, Obstacle, ProcRange, Unchanged
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.model.spec import Identity
from gridherd.model.tasks import TaskSet

_WORDS = {
    Obstacle.NOT_FOUND: "it is not in the queue",
    Obstacle.NOT_YOURS: "it is another user's",
    Obstacle.NOT_MATCHED: "it does not meet the constraint",
    Obstacle.NOT_EDITABLE: "it came through qsub, and qalter changes it",
    Obstacle.NOT_RERUNNABLE: "it is running, and is not rerunnable",
    Obstacle.ALREADY_HELD: "it is held already",
    Obstacle.NOT_HELD: "it is not held",
    Obstacle.HELD_BY_OPERATOR: "it has an operator's or a system hold, which qrls -h releases",
    Obstacle.ENDING: "it has ended, or is being removed",
}


class Verb(Enum):
    HOLD = auto()
    RELEASE = auto()
    REMOVE = auto()
    EDIT = auto()


@dataclass(frozen=True, slots=True)
class Order:
    verb: Verb
    by: Identity
    # Whether the caller may control other users' jobs.
    for_all: bool
    # Jobs, each with a proc or None for all of them.
    ids: Sequence[tuple[int, int | None]]
    constraint: Expr | None
    reason: str = ""
    subcode: int = 0
    force: bool = False
    edits: Mapping[str, str] | None = None


@dataclass(slots=True)
class Choice:
    targets: list[tuple[LiveJob, TaskSet]]
    left: list[Unchanged]


def choose(state: State, order: Order, now: float, pending: State | None = None) -> Choice:
    """`pending` holds jobs that are about to be accepted. Raises `OverLimit` and `Refused`."""
    choice = Choice([], [])
    for job, tasks in (
        _named(state, order, pending, choice) if order.ids else _everything(state, order, pending)
    ):
        met = matching(job, tasks, order.constraint, now) if order.constraint else tasks
        if order.ids:
            choice.left += _left(job, tasks - met, Obstacle.NOT_MATCHED)
        if order.verb is Verb.EDIT and job.spec.ads is None:
            choice.left += _left(job, met, Obstacle.NOT_EDITABLE)
        elif met:
            if order.edits:
                # So that a refusal comes before any job has changed.
                site.uphold_edits(job.spec, job.owner, order.edits)
            choice.targets.append((job, met))
    return choice


def on_order(state: State, order: Order, choice: Choice, now: float) -> Changed:
    count, changed, left = 0, list[ProcRange](), list(choice.left)
    for job, tasks in choice.targets:
        done = _apply(state, order, job, tasks, now)
        if order.verb is Verb.RELEASE:
            done -= job.held
        count += job.tasks.count(done)
        changed += (ProcRange(job=job.id, first=first, last=last) for first, last in _runs(job, done))
        left += _obstacles(order, job, tasks - done)
    return Changed(count=count, changed=changed, unchanged=left)


def _everything(state: State, order: Order, pending: State | None) -> Iterator[tuple[LiveJob, TaskSet]]:
    for job in state.queue() + (pending.queue() if pending else []):
        if order.for_all or job.belongs_to(order.by):
            yield job, job.queued


def _named(
    state: State, order: Order, pending: State | None, choice: Choice
) -> Iterator[tuple[LiveJob, TaskSet]]:
    by_job: dict[int, set[int | None]] = {}
    for id, proc in order.ids:
        by_job.setdefault(id, set()).add(proc)
    for id, wanted in by_job.items():
        job = state.queued(id) or (pending.queued(id) if pending else None)
        if job is None or not (order.for_all or job.belongs_to(order.by)):
            code = Obstacle.NOT_YOURS if job else Obstacle.NOT_FOUND
            choice.left.append(Unchanged(job=id, first=None, last=None, code=code, reason=_WORDS[code]))
            continue
        first, step, queued, code = job.tasks.first, job.tasks.step, job.queued, Obstacle.NOT_FOUND
        tasks = {proc: first + proc * step for proc in wanted if proc is not None}
        for proc in sorted(proc for proc, task in tasks.items() if task not in queued):
            choice.left.append(Unchanged(job=id, first=proc, last=proc, code=code, reason=_WORDS[code]))
        yield job, queued if None in wanted else queued & TaskSet.of_each(tasks.values(), step)


def _apply(state: State, order: Order, job: LiveJob, tasks: TaskSet, now: float) -> TaskSet:
    by, reason = order.by, order.reason
    match order.verb:
        case Verb.HOLD:
            return queue_control.on_hold(
                state, job, tasks, HoldReason(reason, HoldCode.USER_REQUEST, order.subcode), by, now
            )
        case Verb.RELEASE:
            return queue_control.on_release(state, job, tasks, reason, by, now)
        case Verb.EDIT:
            return queue_control.on_edit(state, job, tasks, order.edits or {}, by, now)
    removed = queue_control.on_remove(state, job, tasks, reason, by, now)
    if order.force and (stopping := tasks & job.progress.unfinished):
        control.on_delete(state, job, stopping, by, now, force=True)
        removed |= stopping
    if order.force and (kept := tasks & job.kept):
        procs.note_left(state, job, kept)
    return removed


def _obstacles(order: Order, job: LiveJob, tasks: TaskSet) -> Iterator[Unchanged]:
    if not tasks:
        return
    running = {task: attempt for task, attempt in job.running.items() if task in tasks}
    ending = tasks - job.progress.unfinished
    ending |= TaskSet.of_each(
        (task for task, attempt in running.items() if attempt.deleted_by), job.tasks.step
    )
    in_engines = (task for task, attempt in running.items() if attempt.is_held_in_engine)
    held = (tasks - ending) & (job.held | job.progress.in_error | TaskSet.of_each(in_engines, job.tasks.step))
    is_hold = order.verb is Verb.HOLD
    yield from _left(job, ending, Obstacle.ENDING)
    yield from _left(job, held, Obstacle.ALREADY_HELD if is_hold else Obstacle.HELD_BY_OPERATOR)
    yield from _left(job, tasks - ending - held, Obstacle.NOT_RERUNNABLE if is_hold else Obstacle.NOT_HELD)


def _left(job: LiveJob, tasks: TaskSet, code: Obstacle) -> Iterator[Unchanged]:
    for first, last in _runs(job, tasks):
        yield Unchanged(job=job.id, first=first, last=last, code=code, reason=_WORDS[code])


def _runs(job: LiveJob, tasks: TaskSet) -> Iterator[tuple[int, int]]:
    first, step = job.tasks.first, job.tasks.step
    return (((run.first - first) // step, (run.last - first) // step) for run in job.tasks.runs(tasks))
