"""`-w`: whether a job can run."""

from gridherd.master.commands.call import Call
from gridherd.model.jobs import Job
from gridherd.scheduler.shape import Kind

FITS = "verification: found suitable queue(s)"


def objections(call: Call, kind: Kind, validation: str) -> str | None:
    """`-w p` checks against the cluster as it is now, and `-w v` as if it were empty."""
    scheduler = call.engine.state.scheduler
    reasons = scheduler.why_not_now(kind) if validation == "p" else scheduler.why_never(kind)
    return "\n".join([*map(str, reasons), "verification: no suitable queues"]) if reasons else None


def warn_if_it_never_fits(call: Call, job: Job) -> None:
    for reason in call.engine.state.scheduler.why_never(Kind.of(job.spec, job.owner)):
        call.err(f"warning: no suitable queues for job {job.id}: {reason}")
