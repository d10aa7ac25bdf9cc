"""What the commands that submit a job share."""

from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.dialects.gridengine.details import verification
from gridherd.dialects.gridengine.errors import cannot_run
from gridherd.dialects.gridengine.ranges import format_range
from gridherd.master.commands.call import Call
from gridherd.master.commands.verifying import verify, warn_if_it_never_fits
from gridherd.master.mail import find_mailer
from gridherd.master.submission import submit
from gridherd.model.attempts import Cause
from gridherd.model.jobs import Job
from gridherd.model.refusals import Refused
from gridherd.model.spec import JobSpec
from gridherd.scheduler.shape import Kind
from gridherd.wire import frames


def check_only(call: Call, spec: JobSpec, validation: str, *, show: bool) -> int | None:
    """Serve `-verify`, `-w v` and `-w p`, and return the exit code. None if the job is to be submitted."""
    if not show and validation not in "vp":
        return None
    try:
        spec = admission.checked(call.engine.state, spec, call.caller)
    except Refused as refusal:
        raise cannot_run(refusal) from None
    if validation in "vp":
        return verify(call, Kind.of(spec, call.caller), "Unable to run job", as_it_is=validation == "p")
    call.put(frames.STDOUT, verification(spec, call.caller, call.clock))
    return 0


async def accept(call: Call, spec: JobSpec, validation: str, key: str | None = None) -> Job:
    """Return the job once it is committed and the scheduler has seen it."""
    try:
        job = await submit(
            call.engine, Submit(spec, call.caller, key or call.invocation.key, must_fit=validation == "e")
        )
    except Refused as refusal:
        raise cannot_run(refusal) from None
    state = call.engine.state
    if validation == "w" and job.id in state.jobs:
        warn_if_it_never_fits(call, job)
    if not any(host.boot for host in state.hosts.values()):
        call.err("warning: no execd is running, so the job waits until `gridherd up`")
    if spec.mail_events and not find_mailer(state.settings):
        call.err(f"warning: no mail can be sent, as there is no mailer {state.settings.cluster.mailer}")
    return job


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
