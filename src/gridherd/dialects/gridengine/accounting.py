"""Past attempts, as `qacct -j` and `qsub -sync y` report them."""

import signal

from gridherd.dialects.gridengine.columns import DEPARTMENT
from gridherd.dialects.gridengine.parallel import format_slots
from gridherd.dialects.gridengine.text import RULE, Clock, one_line
from gridherd.model.accounting import BLOCK_BYTES, DEFAULT_ACCOUNT
from gridherd.model.attempts import AttemptId, Cause, Grant, Outcome, PastAttempt, Share
from gridherd.model.jobs import Drop, Job
from gridherd.model.reasons import say_outcome, signal_name
from gridherd.model.settings import AdvanceReservation, Settings

_BEFORE_JOB = 1, "assumedly before job"
_AFTER_JOB = 100, "assumedly after job"
_AT_A_LIMIT = 37, "qmaster enforced h_rt, h_cpu, or h_vmem limit"
# Grid Engine's codes and their words.
_FAILURES: dict[str, tuple[int, str]] = {
    Cause.FINISHED: _AFTER_JOB,
    Cause.DELETED: _AFTER_JOB,
    Cause.NO_SOFTWARE: _BEFORE_JOB,
    Cause.BAD_PROLOG: (8, "in prolog"),
    Cause.BAD_PROCEDURE: (10, "in pestart"),
    Cause.MEMORY_LIMIT: _AT_A_LIMIT,
    Cause.LOST: (19, "before writing exit_status"),
    Cause.HOST_RESTARTED: (19, "before writing exit_status"),
    Cause.MIGRATED: (24, "migrating"),
    Cause.RESCHEDULED: (25, "rescheduling"),
    Cause.LEASE_EXPIRED: (25, "rescheduling"),
    Cause.ASKED_FOR_RERUN: (25, "rescheduling"),
    Cause.BAD_FILE: (26, "opening input/output file"),
    Cause.BAD_COMMAND: (27, "searching requested shell"),
    Cause.BAD_DIRECTORY: (28, "changing into working directory"),
    Cause.ASKED_FOR_ERROR: (30, "application error returned"),
    Cause.TIME_LIMIT: _AT_A_LIMIT,
    Cause.ENGINE_CANCELLED: _AFTER_JOB,
    Cause.ENGINE_EVICTED: (22, "execd doesn't know this job"),
}
_BY_ENGINE = {Cause.ENGINE_REFUSED, Cause.ENGINE_CANCELLED, Cause.ENGINE_EVICTED}
_WILL_BE_RETRIED = {
    Cause.BAD_FILE,
    Cause.BAD_COMMAND,
    Cause.BAD_DIRECTORY,
    Cause.BAD_PROCEDURE,
    Cause.BAD_PROLOG,
    Cause.NO_SOFTWARE,
    Cause.ASKED_FOR_RERUN,
    Cause.ASKED_FOR_ERROR,
}


def sync_line(label: str, outcome: Outcome) -> str:
    if outcome.cause is Cause.DELETED or not outcome.ran:
        return f"Unable to run job {label}"
    if outcome.signal is not None:
        return f"Job {label} exited because of signal {signal_name(outcome.signal)}"
    return f"Job {label} exited with exit code {outcome.exit_code}."


def never_started(job: Job, task: int, drop: Drop) -> PastAttempt:
    """A record for a cancelled task, as programs that see a job leave `qstat` expect one."""
    nowhere = Grant((Share("UNKNOWN", "UNKNOWN", 0),), project=job.spec.project)
    return PastAttempt(AttemptId(job.id, task, 0), nowhere, drop.at, drop.at, drop.outcome, final=True)


def accounting_record(job: Job, past: PastAttempt, settings: Settings, clock: Clock) -> str:
    spec, usage, first = job.spec, past.usage, past.grant.shares[0]
    reservation = settings.all(AdvanceReservation).get(str(past.grant.reservation))
    padded: dict[str, object] = {
        "qname": first.queue,
        "hostname": past.machine_name,
        "group": job.owner.group,
        "owner": job.owner.user,
        "project": past.grant.project or "NONE",
        "department": DEPARTMENT,
        "jobname": spec.name,
        "jobnumber": job.id,
    }
    fields = {name: f"{value:<20}" for name, value in padded.items()} | {
        "taskid": f"{past.id.task:<20}" if spec.array else "undefined",
        "account": f"{past.account or spec.account or DEFAULT_ACCOUNT:20}",
        "priority": f"{spec.priority:<20}",
        "qsub_time": clock.long(job.submission.submitted_at),
        "start_time": clock.long(past.started_at),
        "end_time": clock.long(past.ended_at),
        "granted_pe": f"{past.grant.parallel.name if past.grant.parallel else 'NONE':20}",
        "slots": f"{past.grant.slots:<20}",
        "failed": _failed(past.outcome),
        "exit_status": _exit_status(past.outcome),
        "ru_wallclock": f"{usage.wall_s:.0f}s",
        "ru_utime": f"{usage.user_s:.3f}s",
        "ru_stime": f"{usage.system_s:.3f}s",
        "ru_maxrss": _size(usage.peak_memory),
        # Linux leaves these, and the other fields that are 0 here, at 0.
        **dict.fromkeys(("ru_ixrss", "ru_ismrss", "ru_idrss", "ru_isrss"), _size(0)),
        "ru_minflt": f"{usage.minor_faults:<20}",
        "ru_majflt": f"{usage.major_faults:<20}",
        "ru_nswap": f"{0:<20}",
        "ru_inblock": f"{usage.blocks_in:<20}",
        "ru_oublock": f"{usage.blocks_out:<20}",
        **dict.fromkeys(("ru_msgsnd", "ru_msgrcv", "ru_nsignals"), f"{0:<20}"),
        "ru_nvcsw": f"{usage.voluntary_switches:<20}",
        "ru_nivcsw": f"{usage.forced_switches:<20}",
        "cpu": f"{usage.user_s + usage.system_s:.3f}s",
        "mem": "0.000Bs",
        "io": _size((usage.blocks_in + usage.blocks_out) * BLOCK_BYTES),
        "iow": "0.000s",
        "maxvmem": _size(usage.peak_memory),
        "arid": f"{past.grant.reservation:<20}" if past.grant.reservation else "undefined",
        "ar_sub_time": clock.long(reservation.submitted_at) if reservation else "undefined",
        "category": _category(job),
    }
    # Other records stay as they are in Grid Engine.
    if (
        past.grant.checkpointing
        or past.restarts
        or not past.final
        or past.outcome.detail
        or past.outcome.cause in _BY_ENGINE
    ):
        checkpoints = past.legacy.checkpoints + past.checkpoints.succeeded
        fields |= {
            "restarts": str(past.restarts),
            "checkpoints": str(checkpoints),
            "why_ended": say_outcome(past.outcome),
        }
    if (routing := past.grant.routing) and past.engine_id:
        fields |= {"engine": routing.engine.value, "engine_id": past.engine_id}
    return f"{RULE}\n" + "".join(f"{name:13}{one_line(value)}\n" for name, value in fields.items())


def _failed(outcome: Outcome) -> str:
    if outcome.cause is Cause.FINISHED and outcome.signal is None:
        return "0    "
    at_soft_limit = outcome.cause is Cause.TIME_LIMIT and outcome.signal == signal.SIGUSR1
    code, words = _AFTER_JOB if at_soft_limit else _FAILURES.get(outcome.cause, _BEFORE_JOB)
    return f"{code:<3} : {words}"


def _exit_status(outcome: Outcome) -> str:
    if outcome.signal is not None:
        return f"{128 + outcome.signal:<20} ({signal.strsignal(outcome.signal)})"
    if outcome.exit_code is not None:
        return f"{outcome.exit_code:<20}"
    # Some clients read only this field, and must not take a lost or cancelled job for a success.
    return f"{0 if outcome.cause in _WILL_BE_RETRIED else 1:<20}"


def _category(job: Job) -> str:
    request = job.spec.request
    parts = {
        "-q": ",".join(request.queues),
        "-l": ",".join(map("=".join, sorted(request.resources))),
        "-pe": request.pe and f"{request.pe} {format_slots(request.slots)}",
        "-P": job.spec.project,
        "-ar": request.reservation,
    }
    return " ".join(f"{flag} {value}" for flag, value in parts.items() if value) or "NONE"


def _size(size: float) -> str:
    for unit in "B", "KB", "MB":
        if size < 1024:
            return f"{size:.3f}{unit}"
        size /= 1024
    return f"{size:.3f}GB"
