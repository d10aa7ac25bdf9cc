"""The mail that `-m` asks for."""

from typing import NamedTuple

from gridherd.dialects.gridengine.text import Clock, one_line
from gridherd.model.attempts import Cause, PastAttempt
from gridherd.model.changes import Notice, Occasion
from gridherd.model.invocation import Invocation
from gridherd.model.quantities import say_clock, say_size
from gridherd.model.reasons import say_outcome, signal_name

_WHILE_RUNNING = {
    Occasion.STARTED: ("b", "Started"),
    Occasion.SUSPENDED: ("s", "Suspended"),
    Occasion.RESUMED: ("s", "Resumed"),
}


class Mail(NamedTuple):
    subject: str
    body: str
    to: tuple[str, ...]


def mail_for(notice: Notice) -> Mail | None:
    """None if it is not wanted. No line starts with the user's text, which a mailer might obey."""
    job, occasion, attempt = notice
    letters, event = _ending(notice) if isinstance(attempt, PastAttempt) else _WHILE_RUNNING[occasion]
    if not set(letters) & set(job.spec.mail_events):
        return None
    zone = {name: value for name, value in job.spec.origin.variables.items() if name == "TZ"}
    clock, share = Clock(Invocation((), environment=zone)), attempt.grant.shares[0]
    fields: dict[str, object] = {
        "User": job.owner.user,
        "Queue": share.instance if isinstance(attempt, PastAttempt) else share.queue,
        "Host": attempt.machine_name,
        "Start Time": clock.short(attempt.started_at),
    }
    if isinstance(attempt, PastAttempt):
        usage, outcome = attempt.usage, attempt.outcome
        fields |= {
            "End Time": clock.short(attempt.ended_at),
            "User Time": say_clock(usage.user_s),
            "System Time": say_clock(usage.system_s),
            "Wallclock Time": say_clock(usage.wall_s),
            "CPU": say_clock(usage.user_s + usage.system_s),
            "Max vmem": say_size(usage.peak_memory),
            "Exit Status": 128 + outcome.signal if outcome.signal else outcome.exit_code,
            "Signal": outcome.signal and signal_name(outcome.signal).removeprefix("SIG"),
            "Outcome": None if event == "Complete" else say_outcome(outcome),
        }
    kind = "Job-array task" if job.spec.array else "Job"
    subject = f"{kind} {job.label(attempt.id.task)} ({job.spec.name}) {event}"
    width = 16 if isinstance(attempt, PastAttempt) else 10
    lines = [
        f" {name:{width}} = {one_line(str(value))}\n" for name, value in fields.items() if value is not None
    ]
    return Mail(subject, f"{subject}\n{''.join(lines)}", job.spec.mail_to or (job.owner.user,))


def _ending(notice: Notice) -> tuple[str, str]:
    past = notice.attempt
    assert isinstance(past, PastAttempt)
    if not past.final:
        return "a", "Set in error state" if past.id.task in notice.job.progress.in_error else "Rescheduled"
    if past.outcome.cause is Cause.FINISHED and past.outcome.signal is None:
        return "e", "Complete"
    return "ae", "Killed" if past.outcome.cause is Cause.DELETED else "Aborted"
