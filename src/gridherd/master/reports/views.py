"""Records as the API shows them."""

from collections.abc import Iterator

from msgspec import to_builtins
from msgspec.structs import asdict, replace

from gridherd.core.state import Host, LiveJob, State
from gridherd.dialects.gridengine.ranges import format_tasks
from gridherd.model.api.views import (
    AttemptView,
    HostStatus,
    JobDetail,
    JobReasons,
    JobState,
    JobSummary,
    RouteStatus,
    StoryLine,
    TaskCounts,
)
from gridherd.model.attempts import Attempt, Cause, Grant, PastAttempt
from gridherd.model.codec import tag_of
from gridherd.model.jobs import Act, Intervention, Job
from gridherd.model.quantities import say_duration
from gridherd.model.reasons import Expected, Reason, Reserved, say_outcome, say_time
from gridherd.model.resources import MEMORY
from gridherd.model.settings import Route
from gridherd.model.tasks import NO_TASKS, TaskSet
from gridherd.scheduler.needs import total_of

# With more tasks than this, a story tells only of those that went wrong.
TASKS_IN_STORY = 10
_ACT_WORDS = {
    Act.NOT_CLEANED: "not cleaned up",
    Act.NOT_LOGGED: "not logged",
    Act.MIGRATED: "told to migrate",
    Act.RESCHEDULED: "told to start again",
    Act.CHECKPOINT_ASKED: "asked for a checkpoint",
}
# By the cause of a finished job's first failure.
ENDED_AS: dict[str | None, JobState] = {
    **dict.fromkeys(Cause, JobState.FAILED),
    Cause.DELETED: JobState.DELETED,
    Cause.PREDECESSOR_FAILED: JobState.CANCELLED,
    None: JobState.SUCCEEDED,
}


def host_status(host: Host) -> HostStatus:
    facts, version = host.facts, (host.version if host.pid else "") or None
    return HostStatus(
        facts.name, host.pid, facts.slots, len(host.running), facts.memory, host.why_closed, version
    )


def route_status(state: State, route: Route) -> RouteStatus:
    host = state.hosts[route.name]
    waiting = sum(1 for id in host.running if (attempt := state.attempt(id)) and attempt.waits_in_engine)
    return RouteStatus(
        name=route.name,
        engine=route.engine,
        version=(host.health and host.health.version) or None,
        default=route.default,
        pid=host.pid,
        waiting=waiting,
        running=len(host.running) - waiting,
        why_closed=state.scheduler.why_closed(route.name, route.name),
        checked=bool(host.health or host.failure),
    )


def task_counts(job: Job) -> TaskCounts:
    progress, count = job.progress, job.tasks.count
    running = len(job.running) - len(job.in_engines) if isinstance(job, LiveJob) else 0
    return TaskCounts(
        total=len(job.tasks),
        waiting=count(progress.unfinished) - count(progress.in_error) - running,
        error=count(progress.in_error),
        running=running,
        succeeded=progress.succeeded,
        failed=progress.failed,
        dropped=sum(count(drop.tasks) for drop in progress.dropped.values()),
    )


def job_summary(job: Job) -> JobSummary:
    progress, tasks = job.progress, task_counts(job)
    return JobSummary(
        id=job.id,
        name=job.spec.name,
        owner=job.owner.user,
        state=job_state(job),
        array=job.spec.array is not None,
        tasks=tasks,
        submitted_at=say_time(job.submission.submitted_at),
        ended_at=None if progress.ended_at is None else say_time(progress.ended_at),
        exit_code=None if progress.unfinished else progress.exit_code,
        outcome=_outcome(job),
    )


def job_detail(
    job: Job,
    attempts: list[PastAttempt | Attempt],
    left_out: int,
    interventions: list[Intervention],
    reasons: list[Reason],
) -> JobDetail:
    story = sorted(_story(job, attempts, interventions), key=lambda event: event[0])
    return JobDetail(
        **asdict(job_summary(job)),
        command=[job.spec.command, *job.spec.arguments],
        directory=job.spec.directory,
        resources=dict(job.spec.request.resources),
        waits_because=list(map(str, reasons)),
        attempts=list(map(attempt_view, attempts)),
        attempts_left_out=left_out,
        story=[StoryLine(say_time(at), text) for at, text in story],
    )


def job_reasons(job: Job, reasons: list[Reason]) -> JobReasons:
    def said(time: float | None) -> str | None:
        return say_time(time) if time else None

    listed = []
    for reason in reasons:
        fields = {name: to_builtins(value) for name, value in asdict(reason).items()}
        times = {name: said(fields[name]) for name in ("start", "end", "time") if name in fields}
        listed.append({"kind": tag_of(type(reason)), "text": str(reason)} | fields | times)
    dates = {
        type(reason): said(reason.start) for reason in reasons if isinstance(reason, Reserved | Expected)
    }
    return JobReasons(
        **asdict(job_summary(job)),
        reasons=listed,
        reserved=Reserved in dates,
        reserved_start=dates.get(Reserved),
        expected_start=dates.get(Reserved) or dates.get(Expected),
    )


def attempt_view(attempt: PastAttempt | Attempt) -> AttemptView:
    first, process = attempt.grant.shares[0], attempt.process
    view = AttemptView(
        task=attempt.id.task,
        number=attempt.id.number,
        host=attempt.machine_name,
        queue=first.queue,
        slots=attempt.grant.slots,
        started_at=say_time(attempt.started_at),
        stdout=process.stdout if process else None,
        stderr=process.stderr if process else None,
        restarts=attempt.restarts,
        checkpoints=attempt.checkpoints.succeeded,
        failed_checkpoints=attempt.checkpoints.failed,
        task_checkpoints=attempt.legacy.checkpoints + attempt.checkpoints.succeeded,
        time_limit_s=attempt.grant.limits.hard_time or attempt.grant.limits.soft_time,
        memory_asked=_memory_asked(attempt.grant),
        engine_id=attempt.engine_id,
    )
    if isinstance(attempt, Attempt):
        reason = attempt.standing.reason if attempt.standing else None
        return replace(view, engine_reason=reason, peak_memory=attempt.peak_memory or None)
    outcome, usage = attempt.outcome, attempt.usage
    return replace(
        view,
        ended_at=say_time(attempt.ended_at),
        final=attempt.final,
        cause=outcome.cause,
        exit_code=outcome.exit_code,
        signal=outcome.signal,
        outcome=say_outcome(outcome),
        wall_s=round(usage.wall_s, 3),
        cpu_s=round(usage.user_s + usage.system_s, 3),
        peak_memory=usage.peak_memory,
    )


def job_state(job: Job) -> JobState:
    """A search asks this of every job, so the common cases come first."""
    progress = job.progress
    if not progress.unfinished.bounds:
        return ENDED_AS[progress.failure]
    held_in_engines = NO_TASKS
    if isinstance(job, LiveJob) and job.running:
        attempts = job.running.values()
        if any(not attempt.waits_in_engine for attempt in attempts):
            runs = any(not (attempt.wishes.suspended or attempt.waits_in_engine) for attempt in attempts)
            return JobState.RUNNING if runs else JobState.SUSPENDED
        tasks = (attempt.id.task for attempt in attempts if attempt.is_held_in_engine)
        held_in_engines = TaskSet.of_each(tasks, job.tasks.step)
    if progress.in_error.bounds:
        return JobState.ERROR
    if not (progress.holds or held_in_engines.bounds):
        return JobState.WAITING
    if progress.unfinished in progress.holds.values():
        return JobState.HELD
    return JobState.WAITING if progress.unfinished - job.held - held_in_engines else JobState.HELD


def _memory_asked(grant: Grant) -> int | None:
    """On its first host, where its use is measured."""
    asked = (total_of(amount, grant.shares[0].slots) for amount in grant.amounts if amount.resource == MEMORY)
    return int(grant.limits.memory or sum(asked)) or None


def _outcome(job: Job) -> str | None:
    progress = job.progress
    errors = [error for error in progress.errors if error.task in progress.in_error]
    if trouble := errors[-1] if errors else progress.first_failure:
        one_task = job.spec.array and trouble.outcome.cause not in progress.dropped
        count = f"{progress.failed} of {len(job.tasks)} tasks failed, and first " * (
            progress.failed > 1 and not errors
        )
        return f"{count}task {trouble.task} " * bool(one_task) + say_outcome(trouble.outcome)
    if progress.unfinished:
        return None
    return f"all {len(job.tasks)} tasks exited with code 0" if job.spec.array else "exited with code 0"


def _story(
    job: Job, attempts: list[PastAttempt | Attempt], interventions: list[Intervention]
) -> Iterator[tuple[float, str]]:
    origin = job.spec.origin
    place = f"{origin.host}:{origin.directory}".removesuffix(":")
    held = ", with a hold" * job.spec.held
    yield (
        job.submission.submitted_at,
        f"submitted by {job.owner.user} from {place}{held}",
    )
    for act in interventions:
        words = _ACT_WORDS.get(act.act, act.act)
        some = job.spec.array and act.tasks != job.tasks.everything()
        yield (
            act.at,
            f"tasks {format_tasks(job.tasks, act.tasks)} " * bool(some)
            + (f"{words}: {act.detail}" if act.detail else f"{words} by {act.by}"),
        )
    many = len({attempt.id.task for attempt in attempts}) > TASKS_IN_STORY
    for attempt in attempts:
        if many and (isinstance(attempt, Attempt) or attempt.outcome.succeeded):
            continue
        task = f"task {attempt.id.task} " * bool(job.spec.array)
        again = " again" * (attempt.id.number > 1)
        verb = "started" if isinstance(attempt, Attempt) or attempt.process else "placed"
        begun = (
            _routed_start(attempt)
            if attempt.grant.routing
            else f"{verb}{again} in {attempt.grant.shares[0].instance}"
        )
        yield attempt.started_at, task + begun
        yield from ((at, task + text) for at, text in _checkpoint_story(attempt))
        if isinstance(attempt, PastAttempt):
            # An engine counts whole seconds, so it gives none for a short job.
            seconds = attempt.usage.wall_s if attempt.outcome.ran else 0
            took = f" (after {say_duration(seconds)})" if seconds else ""
            yield attempt.ended_at, f"{task}{say_outcome(attempt.outcome)}{took}"
    if drop := job.progress.dropped.get(Cause.PREDECESSOR_FAILED):
        yield drop.at, say_outcome(drop.outcome)
    if many and job.progress.ended_at:
        yield job.progress.ended_at, f"ended; {job.progress.succeeded} of its tasks succeeded"


def _routed_start(attempt: PastAttempt | Attempt) -> str:
    route = attempt.grant.shares[0].queue + (f" as {attempt.engine_id}" if attempt.engine_id else "")
    if attempt.process is None:
        return f"sent to {route}"
    return f"started{' again' * bool(attempt.restarts)} on {attempt.machine_name}, through {route}"


def _checkpoint_story(attempt: PastAttempt | Attempt) -> Iterator[tuple[float, str]]:
    log = attempt.checkpoints
    number = attempt.legacy.checkpoints + log.succeeded
    for event in reversed(log.events):
        yield event.at, f"checkpoint failed: {event.error}" if event.error else f"checkpoint {number} made"
        number -= not event.error
