"""The rows of `qstat`: one for each running task, and one for a job's waiting tasks in each state."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.core.jobs import awaiting_predecessors
from gridherd.core.state import LiveJob, State
from gridherd.dialects.gridengine.ranges import format_tasks
from gridherd.model.attempts import Attempt, Cause, Share, Suspender
from gridherd.model.jobs import Hold, Job
from gridherd.model.resources import SLOTS
from gridherd.model.settings import ParallelEnvironment
from gridherd.model.spec import After
from gridherd.model.tasks import NO_TASKS, TaskSet

FINISHED = "z"
_HOLD_LETTERS = {"u": Hold.USER, "o": Hold.OPERATOR, "s": Hold.SYSTEM}
_ALL_HOLDS = frozenset({"hu", "ho", "hs", "hj", "hd", "ha"})

# Some of a job's waiting tasks, and the letters of their state.
Group = tuple[LiveJob, str, TaskSet]


class Row(NamedTuple):
    job: Job
    state: str
    priority: float
    time: float
    # Empty unless the job is an array.
    tasks: str
    attempt: Attempt | None = None
    share: Share | None = None
    slots: int = 0
    # For `-g t`: MASTER or SLAVE, and whether the row before was of the same share.
    role: str = ""
    continued: bool = False
    # Which of a routed job's machines it stands for, if that has several.
    machine: str = ""


@dataclass(frozen=True, slots=True)
class StateFilter:
    """What `qstat -s` selects."""

    running: bool = True
    suspended: bool = True
    pending: bool = True
    finished: bool = False
    holds: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "StateFilter":
        letters, holds = set(), set()
        while text:
            if text[:2] in _ALL_HOLDS:
                holds.add(text[:2])
                text = text[2:]
            else:
                letters.add(text[0])
                text = text[1:]
        if not letters | holds or letters - set("prszha"):
            raise ValueError("ERROR! wrong argument to -s option")
        chosen = _ALL_HOLDS if "h" in letters else frozenset(holds)
        return cls(
            bool(letters & set("ra")),
            bool(letters & set("sa")),
            bool(letters & set("pa")),
            "z" in letters,
            chosen,
        )


def parse_holds(letters: str) -> set[Hold]:
    if not letters or set(letters) - set(_HOLD_LETTERS):
        raise ValueError(f'Unknown hold list "{letters}" specified to -h option')
    return {_HOLD_LETTERS[letter] for letter in letters}


def shows_running(job: LiveJob, attempt: Attempt, wanted: StateFilter) -> bool:
    if attempt.waits_in_engine:
        return False
    if wanted.suspended if attempt.wishes.suspended else wanted.running:
        return True
    return bool(wanted.holds) and attempt.id.task in _held(job, wanted)


def running_row(job: LiveJob, attempt: Attempt) -> Row:
    task = attempt.id.task
    marks = {
        "d": attempt.deleted_by or (attempt.cleanup and attempt.cleanup.outcome.cause is Cause.DELETED),
        "h": task in job.held,
        "S": Suspender.QUEUE in attempt.suspended_by,
        "R": attempt.restarts,
        "s": Suspender.USER in attempt.suspended_by,
        "r": not attempt.suspended_by,
    }
    state = "".join(letter for letter, applies in marks.items() if applies)
    tasks, grant = str(task) if job.spec.array else "", attempt.grant
    return Row(job, state, priority_of(job), attempt.started_at, tasks, attempt, grant.shares[0], grant.slots)


def share_rows(state: State, row: Row, *, roles: bool) -> Iterator[Row]:
    """Split a running job's row by queue instance and, with `roles`, by slot."""
    assert row.attempt
    grant = row.attempt.grant
    pe = state.settings.all(ParallelEnvironment).get(grant.parallel.name) if grant.parallel else None
    places = [(share, "") for share in grant.shares]
    if len(machines := row.attempt.allocated) > 1:
        places = [(replace(grant.shares[0], slots=slots), name) for name, slots in machines]
    for position, (share, machine) in enumerate(places):
        slaves = share.slots - (not position and pe.job_is_first_task) if pe else 0
        for count, role in enumerate(["MASTER"] * (not position) + ["SLAVE"] * slaves if roles else [""]):
            yield row._replace(
                share=share, slots=share.slots, role=role, continued=bool(count), machine=machine
            )


def by_instance(running: Iterable[Row]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in running:
        assert row.share
        rows.setdefault(row.share.instance, []).append(row)
    return rows


def shown_as_waiting(job: LiveJob) -> TaskSet:
    if not job.running:
        return job.waiting
    return job.waiting | TaskSet.of_each((attempt.id.task for attempt in job.in_engines), job.tasks.step)


def _held_by_engine(job: LiveJob) -> TaskSet:
    if not job.running:
        return NO_TASKS
    held = (task for task, attempt in job.running.items() if attempt.is_held_in_engine)
    return TaskSet.of_each(held, job.tasks.step)


def waiting_groups(
    state: State, job: LiveJob, waiting: TaskSet, wanted: StateFilter, now: float
) -> list[Group]:
    """Sort tasks by state. They waited when the listing began, and may have started since."""
    progress = job.progress
    depending = awaiting_predecessors(state, job, job.waiting) if job.awaited else NO_TASKS
    if not wanted.pending:
        waiting &= _with_holds(job, depending, wanted, now)
    elif not (job.submission.spec.array or progress.in_error.bounds or progress.runs.groups or job.running):
        # Nearly every row of a long listing, and it needs no arithmetic on sets.
        return [(job, "hqw" if depending.bounds or (progress.holds and job.held) else "qw", waiting)]
    groups = [("", waiting)]
    for letter, marked in (
        ("E", progress.in_error),
        ("h", job.held | depending | _held_by_engine(job)),
        ("R", progress.runs.counted - progress.in_error),
    ):
        if marked:
            groups = [
                part
                for letters, tasks in groups
                for part in ((letters, tasks - marked), (letters + letter, tasks & marked))
            ]
    return [(job, letters + ("q" if "R" in letters else "qw"), tasks) for letters, tasks in groups if tasks]


def is_in_line(state: State, job: LiveJob) -> bool:
    """Whether one of its tasks would start if there were room."""
    if job.running and job.in_engines:
        return True
    if not job.ready.bounds:
        return False
    return not job.running or len(job.running) < (state.max_running(job) or math.inf)


def waiting_rows(state: State, groups: Iterable[Group], *, each_task: bool) -> Iterator[Row]:
    for job, letters, tasks in groups:
        submitted, array = job.submission.submitted_at, job.submission.spec.array
        # A task in error keeps the priority that it started with.
        ranked = "h" not in letters and ("E" in letters or is_in_line(state, job))
        priority, slots = priority_of(job) if ranked else 0, _least_slots(job)
        if array and each_task:
            for task in array.each(tasks):
                yield Row(job, letters, priority, submitted, str(task), slots=slots)
        else:
            yield Row(
                job, letters, priority, submitted, format_tasks(array, tasks) if array else "", slots=slots
            )


def finished_row(job: Job) -> Row:
    tasks = format_tasks(job.tasks, job.tasks.everything()) if job.spec.array else ""
    return Row(job, FINISHED, 0, job.submission.submitted_at, tasks, slots=_least_slots(job))


def priority_of(job: Job) -> float:
    return (job.submission.spec.priority + 1024) / 2048


def _least_slots(job: Job) -> int:
    request = job.submission.spec.request
    if request.pe:
        return min(request.slots)[0]
    for name, text in request.resources:
        if name == SLOTS:
            return int(float(text))
    return 1


def _held(job: LiveJob, wanted: StateFilter) -> TaskSet:
    tasks = NO_TASKS
    for letter, hold in _HOLD_LETTERS.items():
        if f"h{letter}" in wanted.holds:
            tasks |= job.progress.holds.get(hold, NO_TASKS)
    return tasks


def _with_holds(job: LiveJob, depending: TaskSet, wanted: StateFilter, now: float) -> TaskSet:
    tasks = _held(job, wanted) | (_held_by_engine(job) if "hs" in wanted.holds else NO_TASKS)
    if wanted.holds & {"hd" if after is After.SAME_TASK else "hj" for after in job.awaited}:
        tasks |= depending
    return job.waiting if "ha" in wanted.holds and now < (job.spec.not_before or 0) else tasks
