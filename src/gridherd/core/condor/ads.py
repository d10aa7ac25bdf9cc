"""Asking one question of many tasks' ads, at the cost of one for each class that it cannot tell apart."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

from gridherd.classad import Expr, OverLimit, strictly
from gridherd.classad.limits import IS_STRICT
from gridherd.core.state import LiveJob
from gridherd.model.condor.job_ad import JobAd, Watched
from gridherd.model.condor.procs import UNTOUCHED, Status
from gridherd.model.tasks import TaskSet

T = TypeVar("T")

# The core has no clock, so whoever cannot wait for any length of time lends it this.
OUT_OF_TIME: ContextVar[Callable[[], bool] | None] = ContextVar("out_of_time", default=None)
# These differ from task to task in every job.
_NUMBERING = frozenset({"procid", "globaljobid", "sgetaskid"})


def ad_of(job: LiveJob, task: int) -> JobAd:
    return JobAd(job, task, job.procs.get(task, UNTOUCHED), job.running.get(task))


def classify(job: LiveJob, tasks: TaskSet, judge: Callable[[JobAd], T]) -> Iterator[tuple[T, TaskSet]]:
    """Yield verdicts, each with tasks that share it and a record. The job must not change meanwhile."""
    if IS_STRICT.get() and (is_out_of_time := OUT_OF_TIME.get()):
        judge = _until(is_out_of_time, judge)
    if job.tasks.count(tasks) == 1:
        yield judge(ad_of(job, tasks.first)), tasks
        return
    for alike in in_like_states(job, tasks):
        if job.tasks.count(alike) == 1:
            yield judge(ad_of(job, alike.first)), alike
        else:
            yield from _classify_alike(job, alike, judge)


def matching(job: LiveJob, tasks: TaskSet, constraint: Expr, now: float) -> TaskSet:
    """Raises `OverLimit`."""
    with strictly():
        found = list(classify(job, tasks, lambda ad: constraint.holds(ad, now=now)))
    return TaskSet.union(alike for holds, alike in found if holds)


def tabulate(
    job: LiveJob, tasks: TaskSet, cells_of: Callable[[JobAd], Sequence[Callable[[JobAd], T]]]
) -> list[list[T]]:
    """A row for each task, in order. A cell is worked out once for the tasks that it cannot tell apart."""
    if job.tasks.count(tasks) == 1:
        ad = ad_of(job, tasks.first)
        return [[cell(ad) for cell in cells_of(ad)]]
    submitted = job.spec.ads.by_name if job.spec.ads else {}
    rows: dict[int, list[T]] = {}
    for alike in in_like_states(job, tasks):
        first = ad_of(job, alike.first)
        if job.tasks.count(alike) == 1:
            rows[first.task] = [cell(first) for cell in cells_of(first)]
            continue
        shared, varying = [], []
        for place, cell in enumerate(cells_of(first)):
            shared.append(cell(watched := Watched(first)))
            if _is_for_one(watched) or any(isinstance(submitted.get(name), tuple) for name in watched.read):
                varying.append((place, cell))
        for task in job.tasks.each(alike):
            row = rows[task] = shared.copy()
            ad = JobAd(job, task, first.proc)
            for place, cell in varying:
                row[place] = cell(ad)
    return [rows[task] for task in sorted(rows)]


def count_by_status(job: LiveJob, tasks: TaskSet) -> dict[Status, int]:
    """Tasks that only wait cost nothing."""
    if (waiting := job.tasks.count(tasks)) == 1:
        return {ad_of(job, tasks.first).status: 1}
    others = [*(task for task in job.running if task in tasks), *job.tasks.each(job.kept & tasks)]
    counts = Counter(ad_of(job, task).status for task in others)
    held = job.tasks.count((tasks & job.held | tasks & job.progress.in_error) & job.waiting)
    return {
        **counts,
        Status.HELD: counts[Status.HELD] + held,
        Status.IDLE: counts[Status.IDLE] + waiting - len(others) - held,
    }


def until_over_limit(judge: Callable[[JobAd], T], otherwise: T) -> Callable[[JobAd], T]:
    """Once one ad has been too much work, the rest are not tried."""
    given_up = False

    def guarded(ad: JobAd) -> T:
        nonlocal given_up
        if not given_up:
            with suppress(OverLimit), strictly():
                return judge(ad)
        given_up = True
        return otherwise

    return guarded


def in_like_states(job: LiveJob, tasks: TaskSet) -> Iterator[TaskSet]:
    """Split tasks into sets whose ads differ only as they were submitted."""
    numbering, progress = job.tasks, job.progress
    if numbering.count(tasks) < 2:
        yield from filter(None, [tasks])
        return
    apart = {task for task in (*job.running, *(error.task for error in progress.errors)) if task in tasks}
    yield from map(numbering.only, sorted(apart))
    sets = [tasks - TaskSet.of_each(apart, numbering.step)]
    for marked in (job.held, progress.in_error, *(counted for _, counted in progress.runs.groups)):
        sets = [part for whole in sets for part in (whole & marked, whole - marked) if part]
    for whole in sets:
        if not job.procs:
            yield whole
            continue
        by_record: dict[int, list[int]] = {}
        for task in numbering.each(whole):
            by_record.setdefault(id(job.procs.get(task)), []).append(task)
        yield from map(TaskSet.of_each, by_record.values())


def _until(is_out_of_time: Callable[[], bool], judge: Callable[[JobAd], T]) -> Callable[[JobAd], T]:
    def in_time(ad: JobAd) -> T:
        if is_out_of_time():
            raise OverLimit
        return judge(ad)

    return in_time


def _is_for_one(watched: Watched) -> bool:
    return watched.met_chance or not watched.read.isdisjoint(_NUMBERING)


def _classify_alike(job: LiveJob, tasks: TaskSet, judge: Callable[[JobAd], T]) -> Iterator[tuple[T, TaskSet]]:
    """Two procs get the same verdict if they agree in all that was read in order to reach it."""
    watched = Watched(ad_of(job, tasks.first))
    verdict, read = judge(watched), watched.read
    if _is_for_one(watched):
        yield from ((judge(ad_of(job, task)), job.tasks.only(task)) for task in job.tasks.each(tasks))
        return
    submitted = job.spec.ads.by_name if job.spec.ads else {}
    if not (columns := [column for name in read if isinstance(column := submitted.get(name), tuple)]):
        yield verdict, tasks
        return
    classes: dict[Hashable, list[int]] = {}
    for task in job.tasks.each(tasks):
        classes.setdefault(tuple([column[task - 1] for column in columns]), []).append(task)
    first, *others = classes.values()
    yield verdict, TaskSet.of_each(first)
    for members in others:
        # With other values, the judge may go on to read other attributes.
        if len(members) == 1:
            yield judge(ad_of(job, members[0])), job.tasks.only(members[0])
        else:
            yield from _classify_alike(job, TaskSet.of_each(members), judge)
