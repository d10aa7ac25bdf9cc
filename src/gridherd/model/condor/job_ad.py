"""Any task as a job ad: a view of the records, so that nothing is kept twice."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from gridherd.classad import Expr, Value, draws_so_far, parse, reach, unparse
from gridherd.model.attempts import Attempt, Cause, PastAttempt
from gridherd.model.condor.job_attributes import (
    DEFAULTS,
    FROM_SPEC,
    KEPT_BY_SERVER,
    MEASURED,
    PUBLIC,
    UNLISTED,
)
from gridherd.model.condor.procs import UNTOUCHED, Proc, Runs, Status
from gridherd.model.jobs import Job
from gridherd.model.reasons import say_outcome

Getter = Callable[["JobAd"], Expr | Value | None]


def _by_name(getters: dict[str, Getter]) -> dict[str, Getter]:
    return {name.lower(): getter for name, getter in getters.items()}


_KEPT_BY_SERVER, _MEASURED, _FROM_SPEC = map(_by_name, (KEPT_BY_SERVER, MEASURED, FROM_SPEC))
_WORKED_OUT = {*_KEPT_BY_SERVER, *_MEASURED}
_DEFAULTS = {name.lower(): value for name, value in (DEFAULTS | UNLISTED).items()}


def is_kept_by_server(name: str) -> bool:
    return name.lower() in _KEPT_BY_SERVER


class JobAd:
    """The record and the attempt are fixed, but holds are read from the job as it is at the time."""

    __slots__ = ("attempt", "job", "proc", "task")

    def __init__(self, job: Job, task: int, proc: Proc = UNTOUCHED, attempt: Attempt | None = None) -> None:
        self.job: Job = job
        self.task: int = task
        self.proc: Proc = proc
        self.attempt: Attempt | None = attempt

    @property
    def proc_id(self) -> int:
        tasks = self.job.tasks
        return (self.task - tasks.first) // tasks.step

    @property
    def run(self) -> Attempt | None:
        """Its attempt, unless that waits in a route's engine."""
        return None if self.attempt is None or self.attempt.standing else self.attempt

    @property
    def status(self) -> Status:
        if self.proc.ended:
            return self.proc.ended
        progress, attempt = self.job.progress, self.attempt
        held = any(self.task in tasks for tasks in progress.holds.values())
        if attempt is None:
            return Status.HELD if held or self.task in progress.in_error else Status.IDLE
        if attempt.deleted_by:
            return Status.REMOVED
        if (held and (attempt.wishes.evict or attempt.standing)) or attempt.is_held_in_engine:
            return Status.HELD
        if attempt.standing:
            return Status.IDLE
        return Status.SUSPENDED if attempt.wishes.suspended else Status.RUNNING

    def get(self, name: str) -> Expr | Value | None:
        """The name is in lower case."""
        if getter := _KEPT_BY_SERVER.get(name):
            return getter(self)
        if self.job.submission.is_public and name not in PUBLIC:
            return None
        if edit := self.proc.edits.get(name):
            return parse(edit[1])
        if (getter := _MEASURED.get(name)) and (measured := getter(self)) is not None:
            return measured
        if ads := self.job.submission.spec.ads:
            held = ads.by_name.get(name)
            if (text := held[self.task - 1] if isinstance(held, tuple) else held) is not None:
                return parse(text)
        elif getter := _FROM_SPEC.get(name):
            return getter(self)
        return _DEFAULTS.get(name)

    def sources(self, names: Iterable[str]) -> Hashable:
        """Ads that agree in this agree in those attributes. What is as it was submitted is not parsed."""
        submission = self.job.submission
        # A subclass has its own way to get them.
        is_plain = type(self) is JobAd and not (submission.is_public or self.proc.edits)
        if not (is_plain and (ads := submission.spec.ads) and not ads.varying):
            return "values", *map(self.get, names)
        texts = ads.by_name
        return "texts", *[self.get(name) if name in _WORKED_OUT else texts.get(name) for name in names]

    def value(self, name: str, now: float) -> Value | None:
        """The attribute evaluated, or None if there is none."""
        found = self.get(name.lower())
        return found.evaluate(self, now=now) if isinstance(found, Expr) else found

    def number(self, name: str, now: float) -> float | None:
        found = self.value(name, now)
        return found if isinstance(found, int | float) and abs(found) < 2**63 else None

    def string(self, name: str, now: float) -> str | None:
        found = self.value(name, now)
        return found if isinstance(found, str) else None

    def reads_clock(self, name: str) -> bool:
        return isinstance(found := self.get(name), Expr) and reach(found, self).reads_clock

    def names(self) -> Iterable[str]:
        """All the attributes that it may have, in no order."""
        ads = self.job.spec.ads
        submitted = (*ads.common, *ads.varying) if ads else FROM_SPEC
        edited = (name for name, _ in self.proc.edits.values())
        spellings = (*DEFAULTS, *submitted, *edited, *MEASURED, *KEPT_BY_SERVER)
        return {name.lower(): name for name in spellings}.values()

    def items(self) -> Iterator[tuple[str, Expr | Value]]:
        return ((name, found) for name in self.names() if (found := self.get(name.lower())) is not None)


class Watched(JobAd):
    """It notes which attributes are looked up. An ad that agrees in those would give the same answer."""

    __slots__ = ("_ad", "_draws", "read")

    def __init__(self, ad: JobAd) -> None:
        super().__init__(ad.job, ad.task, ad.proc, ad.attempt)
        self._ad = ad
        self._draws = draws_so_far()
        self.read: set[str] = set()

    @property
    def met_chance(self) -> bool:
        """Whether `random()` has been called since, so that the answer is for this ad alone."""
        return draws_so_far() != self._draws

    def get(self, name: str) -> Expr | Value | None:
        self.read.add(name)
        return self._ad.get(name)


def ad_of_past(job: Job, past: PastAttempt) -> JobAd:
    """For a task that came through `qsub`, from its final attempt."""
    outcome, usage = past.outcome, past.usage
    completed = outcome.cause is Cause.FINISHED
    runs = Runs(
        matches=past.restarts + 1,
        starts=past.restarts + outcome.ran,
        completions=int(completed),
        checkpoints=past.checkpoints.succeeded,
        last_start=past.started_at,
        last_host=f"slot1@{past.machine_name}",
        wall_s=usage.wall_s,
        last_wall_s=usage.wall_s,
        user_s=usage.user_s,
        system_s=usage.system_s,
        last_user_s=usage.user_s,
        last_system_s=usage.system_s,
        peak_memory=usage.peak_memory,
        exit_code=outcome.exit_code if completed else None,
        signal=outcome.signal if completed else None,
    )
    known: dict[str, Value] = {"RequestCpus": past.grant.slots}
    if past.process:
        known |= {"Out": past.process.stdout, "Err": past.process.stderr}
    proc = Proc(
        since=past.ended_at,
        last_status=Status.RUNNING,
        remove_reason=None if completed else say_outcome(outcome),
        ended=Status.COMPLETED if completed else Status.REMOVED,
        runs=runs,
        edits={name.lower(): (name, unparse(value)) for name, value in known.items()},
    )
    return JobAd(job, past.id.task, proc)
