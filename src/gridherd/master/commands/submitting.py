"""What the commands that submit a job share."""

from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.core.state import State
from gridherd.dialects.gridengine.details import verification
from gridherd.dialects.gridengine.errors import CannotRun
from gridherd.dialects.gridengine.ranges import format_range
from gridherd.master.commands.call import Call
from gridherd.master.commands.verifying import FITS, objections, warn_if_it_never_fits
from gridherd.master.mail import find_mailer
from gridherd.master.submission import submit
from gridherd.model.attempts import Cause
from gridherd.model.jobs import Job
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import Route
from gridherd.model.spec import JobSpec
from gridherd.scheduler.shape import Kind
from gridherd.wire import frames

# The exit code that tells a caller to try again later.
TRY_AGAIN = 25


def check_only(call: Call, spec: JobSpec, validation: str, *, show: bool) -> bool:
    """Serve `-verify`, `-w v` and `-w p`. False if the job is to be submitted."""
    if not show and validation not in "vp":
        return False
    try:
        call.access.check_priority(spec)
        spec = admission.checked(call.engine.state, spec, call.caller)
    except Refused as refusal:
        raise _cannot_run(refusal) from None
    if validation not in "vp":
        call.put(frames.STDOUT, verification(spec, call.caller, call.clock))
    elif found := objections(call, Kind.of(spec, call.caller), validation):
        raise CannotRun(found)
    else:
        call.out(FITS)
    return True


async def accept(call: Call, spec: JobSpec, validation: str, key: str | None = None) -> Job:
    """Return the job once it is committed and the scheduler has seen it."""
    try:
        call.access.check_priority(spec)
        job = await submit(
            call.engine, Submit(spec, call.caller, key or call.invocation.key, must_fit=validation == "e")
        )
    except Refused as refusal:
        raise _cannot_run(refusal) from None
    state = call.engine.state
    if validation == "w" and job.id in state.jobs:
        warn_if_it_never_fits(call, job)
    if lacks_execd(state):
        call.err("warning: no execd is running, so the job waits until `gridherd up`")
    if spec.mail_events and not find_mailer(state.settings):
        call.err(f"warning: no mail can be sent, as there is no mailer {state.settings.cluster.mailer}")
    return job


def lacks_execd(state: State) -> bool:
    return not state.settings.all(Route) and not any(host.boot for host in state.hosts.values())


def _cannot_run(refusal: Refused) -> CannotRun:
    return CannotRun(refusal, TRY_AGAIN if refusal.refusal is Refusal.TOO_MANY_JOBS else 1)


def terse_id(job: Job) -> str:
    return f"{job.id}.{format_range(job.spec.array)}" if job.spec.array else str(job.id)


def announcement(job: Job) -> str:
    kind = "job-array" if job.spec.array else "job"
    return f'Your {kind} {terse_id(job)} ("{job.spec.name}") has been submitted'


def was_turned_away(call: Call, job: Job, message: str) -> bool:
    """For `-now y`."""
    if drop := job.progress.dropped.get(Cause.NOT_SCHEDULED):
        call.err(message)
        if call.invocation.terminal:
            call.err(f"With -now n it would wait, because {drop.outcome.detail}")
    return drop is not None
