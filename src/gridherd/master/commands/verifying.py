"""`-w`: whether a job can run."""

from gridherd.master.commands.call import Call
from gridherd.model.jobs import Job
from gridherd.scheduler.shape import Kind


def verify(call: Call, kind: Kind, label: str, *, as_it_is: bool) -> int:
    """Check against the cluster as it is now, or as if it were empty. Return the exit code."""
    scheduler = call.engine.state.scheduler
    reasons = scheduler.why_not_now(kind) if as_it_is else scheduler.why_never(kind)
    if not reasons:
        call.out("verification: found suitable queue(s)")
        return 0
    for reason in reasons:
        call.err(f"{label}: {reason}")
    call.err("verification: no suitable queues")
    return 1


def warn_if_it_never_fits(call: Call, job: Job) -> None:
    for reason in call.engine.state.scheduler.why_never(Kind.of(job.spec, job.owner)):
        call.err(f"warning: no suitable queues for job {job.id}: {reason}")
