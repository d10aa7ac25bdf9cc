"""Where an RSL job stands, in GRAM's terms."""

import errno
import signal
from collections.abc import Iterator

from gridherd.core.state import LiveJob
from gridherd.dialects.gram import Code, GramError, State
from gridherd.model.api.grid import GridJob
from gridherd.model.attempts import Cause
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import HoldCode, Proc
from gridherd.model.courses import Course, Leg
from gridherd.model.jobs import Job
from gridherd.model.quantities import parse_duration
from gridherd.model.reasons import say_outcome

Failure = tuple[int, str]

NOT_COMMITTED = Code.COMMIT_TIMED_OUT.value, "its time ran out, or the master was restarted"
_OF_LEGS = {
    Leg.UNCOMMITTED: State.UNSUBMITTED,
    Leg.STAGING_IN: State.STAGE_IN,
    Leg.STAGING_OUT: State.STAGE_OUT,
}
# The holds that a person or a policy did not ask for.
_OF_HOLDS: dict[int, Code] = {
    HoldCode.FAILED_TO_CREATE_PROCESS: Code.JOB_EXECUTION_FAILED,
    HoldCode.UNABLE_TO_OPEN_OUTPUT: Code.OPENING_STDOUT,
    HoldCode.UNABLE_TO_OPEN_INPUT: Code.STDIN_NOT_FOUND,
    HoldCode.TRANSFER_OUTPUT_ERROR: Code.STAGE_OUT_FAILED,
    HoldCode.TRANSFER_INPUT_ERROR: Code.STAGE_IN_FAILED,
    HoldCode.IWD_ERROR: Code.BAD_DIRECTORY,
    HoldCode.JOB_OUT_OF_RESOURCES: Code.SYSTEM_CANCELLED,
}
_OF_ERRNOS = {errno.ENOENT: Code.EXECUTABLE_NOT_FOUND, errno.EACCES: Code.EXECUTABLE_PERMISSIONS}


def state_of(course: Course, job: Job | None) -> State:
    if course.ended_at is not None:
        return State.FAILED if course.failure else State.DONE
    if course.leg is Leg.UNCOMMITTED and job:
        return State.STAGE_IN if course.preparation else State.PENDING
    if course.leg in _OF_LEGS:
        return _OF_LEGS[course.leg]
    if not isinstance(job, LiveJob) or not job.progress.unfinished:
        # It keeps its last state until its files are seen to.
        return State[course.states[-1][1]]
    begun = [attempt for attempt in job.running.values() if not attempt.waits_in_engine]
    if any(not attempt.wishes.suspended for attempt in begun):
        return State.ACTIVE
    if begun or job.held or any(attempt.is_held_in_engine for attempt in job.in_engines):
        return State.SUSPENDED
    return State.ACTIVE if job.progress.succeeded or job.progress.failed else State.PENDING


def view_of(course: Course, job: Job | None, warnings: list[str]) -> GridJob:
    state = state_of(course, job)
    code, detail = course.failure if course.failure and state is State.FAILED else (0, "")
    code = Code.WAITING_FOR_COMMIT.value if state is State.UNSUBMITTED else code
    holds = _holds(job) if state is State.SUSPENDED and isinstance(job, LiveJob) else ()
    return GridJob(
        id=course.job,
        state=state.name,
        state_code=state.value,
        failure_code=code,
        failure=say_failure((code, detail)) if code else None,
        exit_code=job.progress.exit_code if job and state is State.DONE else None,
        warnings=warnings,
        hold_reason=next((reason for reason, _, _ in holds), None),
    )


def say_failure(failure: Failure) -> str:
    return str(GramError(Code(failure[0]), failure[1]))


def _holds(job: LiveJob) -> Iterator[tuple[str, int, int]]:
    """The reason, code and subcode of each, a route's engine's included."""
    for attempt in job.in_engines:
        if (standing := attempt.standing) and standing.held:
            yield standing.reason, standing.hold_code, standing.hold_subcode
    for proc in job.procs.values():
        if hold := proc.hold:
            yield hold.text, hold.code, hold.subcode or 0


def trouble_of(job: LiveJob) -> Failure | None:
    for reason, code, subcode in _holds(job):
        if code in _OF_HOLDS:
            by_errno = _OF_ERRNOS if code == HoldCode.FAILED_TO_CREATE_PROCESS else {}
            return by_errno.get(subcode, _OF_HOLDS[code]).value, reason
    if job.progress.in_error and job.progress.errors:
        return Code.JOB_EXECUTION_FAILED.value, say_outcome(job.progress.errors[-1].outcome)
    return None


def failure_of(job: Job, procs: list[Proc]) -> Failure | None:
    """Of a job that has ended. A program that exits is DONE, whatever its code."""
    for proc in procs:
        if reason := proc.remove_reason:
            return (Code.USER_CANCELLED if "(by user " in reason else Code.SYSTEM_CANCELLED).value, reason
        if proc.runs.signal == signal.SIGKILL and _is_out_of_cpu_time(job, proc):
            return Code.SYSTEM_CANCELLED.value, "it has used up its max_cpu_time"
        if proc.runs.signal:
            return Code.JOB_EXECUTION_FAILED.value, f"it was killed by signal {proc.runs.signal}"
    first = job.progress.first_failure
    if first and (first.outcome.cause is not Cause.FINISHED or first.outcome.exit_code is None):
        return Code.JOB_EXECUTION_FAILED.value, say_outcome(first.outcome)
    return None


def _is_out_of_cpu_time(job: Job, proc: Proc) -> bool:
    """The kernel gives no reason. It counts by ticks, so a busy host reports less than the limit."""
    for_each_slot = parse_duration(dict(job.spec.request.resources).get("h_cpu", "INFINITY"))
    slots = JobAd(job, 1).number("RequestCpus", 0) or 1
    return proc.runs.last_user_s + proc.runs.last_system_s > 0.75 * for_each_slot * slots
