"""What anyone who may look at the cluster may know of another user's job.

Public are its number, name, owner, project, times, states, exit codes, hosts, and the amounts that it asks
for and uses. Its script, command, arguments, environment, context, paths, expressions and own attributes
are not, nor any free text, which may quote those. Each record is built anew from the fields that are
public, so a field that is added later stays private.
"""

from typing import TypeVar

from msgspec.structs import replace

from gridherd.model.attempts import Attempt, Outcome, PastAttempt
from gridherd.model.checkpoints import CheckpointEvent, CheckpointLog
from gridherd.model.codec import Record
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.job_attributes import PUBLIC
from gridherd.model.condor.procs import HoldReason, Proc
from gridherd.model.jobs import Intervention, Progress, Submission, TaskOutcome
from gridherd.model.reasons import Blocked, HeldFor, InEngine, InError, Reason, Unmatched, Unsuitable
from gridherd.model.spec import Origin

R = TypeVar("R", bound=Record)
A = TypeVar("A", bound=Attempt | PastAttempt)

HIDDEN = "(private)"
_OF_SPEC = """name through_shell array max_running request held not_before priority reserve rerunnable
    warn_before_kill project account checkpoint_occasions checkpoint_interval session""".split()
_OF_PROC = "since last_status holds ended kept runs suspensions suspended_s".split()
_OF_PAST = "id grant started_at ended_at final usage restarts legacy engine_id".split()
_OF_RUNNING = """id grant boot started_at restarts deleted_by wishes suspended_by legacy parts_started slot
    executing_since peak_memory""".split()


def public_submission(whole: Submission) -> Submission:
    spec, ads = whole.spec, whole.spec.ads
    if ads:
        common = {name: text for name, text in ads.common.items() if name.lower() in PUBLIC}
        varying = {name: column for name, column in ads.varying.items() if name.lower() in PUBLIC}
        ads = ProcAds(ads.count, common, varying)
    script = None if spec.script is None else HIDDEN
    spec = _only(spec, _OF_SPEC, command=HIDDEN, script=script, origin=Origin(spec.origin.host), ads=ads)
    return Submission(whole.id, whole.owner, whole.submitted_at, spec, "", whole.predecessors, is_public=True)


def public_progress(progress: Progress) -> Progress:
    def told(ended: TaskOutcome) -> TaskOutcome:
        return TaskOutcome(ended.task, public_outcome(ended.outcome))

    return replace(
        progress,
        errors=tuple(map(told, progress.errors)),
        first_failure=progress.first_failure and told(progress.first_failure),
        dropped={
            cause: replace(d, outcome=public_outcome(d.outcome)) for cause, d in progress.dropped.items()
        },
    )


def public_proc(proc: Proc) -> Proc:
    hold, last_hold = (
        why and HoldReason(HIDDEN, why.code, why.subcode) for why in (proc.hold, proc.last_hold)
    )
    edits = {name: edit for name, edit in proc.edits.items() if name in PUBLIC}
    return _only(proc, _OF_PROC, hold=hold, last_hold=last_hold, edits=edits)


def public_attempt(attempt: A) -> A:
    process = attempt.process and _only(attempt.process, ["pid", "allocation"], stdout=HIDDEN, stderr=HIDDEN)
    events = tuple(CheckpointEvent(event.at, event.error and HIDDEN) for event in attempt.checkpoints.events)
    log = CheckpointLog(attempt.checkpoints.succeeded, attempt.checkpoints.failed, events=events)
    if isinstance(attempt, PastAttempt):
        return _only(
            attempt, _OF_PAST, process=process, checkpoints=log, outcome=public_outcome(attempt.outcome)
        )
    cleanup = attempt.cleanup and replace(attempt.cleanup, outcome=public_outcome(attempt.cleanup.outcome))
    # The reason for a hold may name the job's files.
    standing = attempt.standing
    standing = replace(standing, reason=HIDDEN) if standing and standing.held else standing
    return _only(attempt, _OF_RUNNING, process=process, checkpoints=log, cleanup=cleanup, standing=standing)


def public_outcome(outcome: Outcome) -> Outcome:
    return Outcome(outcome.cause, outcome.exit_code, outcome.signal, outcome.detail and HIDDEN)


def public_intervention(act: Intervention) -> Intervention:
    return Intervention(act.job, act.at, act.act, act.by, act.tasks, act.detail and HIDDEN)


def public_reason(reason: Reason) -> Reason:
    match reason:
        case InError():
            return InError(public_outcome(reason.outcome))
        case HeldFor() | InEngine(held=True):
            return replace(reason, reason=HIDDEN)
        case Unmatched():
            return replace(reason, clause=HIDDEN)
        case Unsuitable():
            return replace(reason, condition=HIDDEN)
        case Blocked():
            return Blocked("a condition of its own is not met")
    return reason


def _only(record: R, fields: list[str], **others: object) -> R:
    return type(record)(**{name: getattr(record, name) for name in fields}, **others)
