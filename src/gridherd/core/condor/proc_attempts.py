"""A proc's attempts: what its host is told, and what each way of ending means for it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.classad import Expr, parse
from gridherd.core.condor import procs
from gridherd.core.condor.ads import ad_of
from gridherd.core.condor.verdicts import Action, Verdict, exit_verdict, more_memory
from gridherd.core.state import LiveJob, State
from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.attempts import Attempt, Cause, Grant, Outcome, Result, Share
from gridherd.model.condor.events import Happening
from gridherd.model.condor.host_ad import host_ad
from gridherd.model.condor.implied_clauses import for_pool
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.job_attributes import slot_name
from gridherd.model.condor.match_macros import expand
from gridherd.model.condor.procs import HoldCode, HoldReason, Runs, Status
from gridherd.model.hosts import Steer
from gridherd.model.journal import EventKind
from gridherd.model.reasons import say_outcome
from gridherd.model.routing import EngineKind
from gridherd.scheduler.matching import added_at

_HOLD_CODES = {
    Cause.BAD_COMMAND: HoldCode.FAILED_TO_CREATE_PROCESS,
    Cause.BAD_DIRECTORY: HoldCode.IWD_ERROR,
    Cause.BAD_FILE: HoldCode.UNABLE_TO_OPEN_OUTPUT,
    Cause.BAD_TRANSFER: HoldCode.TRANSFER_INPUT_ERROR,
    Cause.BAD_PROCEDURE: HoldCode.STARTD_HELD_JOB,
    Cause.ASKED_FOR_ERROR: HoldCode.STARTD_HELD_JOB,
    Cause.TIME_LIMIT: HoldCode.STARTD_HELD_JOB,
    Cause.ENGINE_REFUSED: HoldCode.UNSPECIFIED,
    Cause.MEMORY_LIMIT: HoldCode.JOB_OUT_OF_RESOURCES,
}


class CannotStart(Exception):
    pass


class Ending(NamedTuple):
    outcome: Outcome
    final: bool


def for_host(state: State, job: LiveJob, attempt: Attempt, now: float) -> Attempt:
    """The attempt with all that its host needs for the two ads. Raises `CannotStart`."""
    assert job.spec.ads
    ads, ad, catalog = job.spec.ads, ad_of(job, attempt.id.task), state.scheduler.catalog
    share, grant = attempt.grant.shares[0], attempt.grant
    instance = catalog.instances[catalog.index[share.queue, share.host]]
    added = added_at(catalog, instance)
    edits = {name.lower(): (name, text) for name, text in ads.own(ad.proc_id).items()} | ad.proc.edits
    to_pool = grant.routing and grant.routing.engine is EngineKind.HTCONDOR
    # The site's own platform must reach the pool, even if it is the submitter's.
    keeps_platform = job.spec.terms.arch or job.spec.terms.opsys
    if to_pool and not keeps_platform and isinstance(requirements := ad.get("requirements"), Expr):
        edits["requirements"] = (
            "Requirements",
            for_pool(requirements, has_nt_domain=bool(ad.string("NTDomain", now))),
        )
    # A pool expands these itself, once it has chosen a host.
    for name, text in () if to_pool else (*ads.common.items(), *edits.values()):
        if "$$(" in text and edits.get(name.lower(), (name, text))[1] == text:
            if grant.routing:
                raise CannotStart(f"{name} has $$(), and the hosts of route {share.host} have no ads.")
            try:
                edits[name.lower()] = name, expand(text, ad, host_ad(instance.facts, added), now)
            except ValueError as error:
                raise CannotStart(error) from None
    if grant.parallel and ad.number("WantMpiScript", now):
        if (script := state.settings.site.mpi_script) is None:
            raise CannotStart("The job wants the MPI script, and the cluster's mpi_script is not set.")
        grant = replace(grant, parallel=replace(grant.parallel, node_slots=0, mpi_script=script))
    return replace(attempt, grant=grant, proc=replace(ad.proc, edits=edits), machine=added)


def nodes_of(grant: Grant) -> Iterator[Share]:
    """The share of each node of a parallel-universe job, in order."""
    size = grant.parallel.node_slots if grant.parallel else 0
    for share in grant.shares if size else ():
        count = share.slots // size
        for node in range(count):
            devices = {name: all[node::count] for name, all in share.devices.items()}
            yield replace(share, slots=size, devices=devices)


def own_account(job: LiveJob, task: int) -> str | None:
    """None unless the procs of its cluster differ in their groups."""
    held = job.spec.ads.by_name.get("accountinggroup") if job.spec.ads else None
    if not isinstance(held, tuple):
        return None
    own = parse(held[task - 1] or "undefined").constant
    return own if isinstance(own, str) and own and own.isprintable() else DEFAULT_ACCOUNT


def note_report(state: State, job: LiveJob, before: Attempt, attempt: Attempt, now: float) -> None:
    only = job.tasks.only(attempt.id.task)
    if attempt.process and not before.process:
        procs.log(state, job, only, Happening.EXECUTING, attempt.executing_since or now, attempt)
    if attempt.part:
        return
    if attempt.peak_memory > before.peak_memory:
        procs.log(state, job, only, Happening.GREW, now, attempt)
    if attempt.checkpoints.succeeded > before.checkpoints.succeeded:
        procs.log(state, job, only, Happening.CHECKPOINTED, now, attempt)
    procs.note_changed(state, job, only)


def note_node_end(state: State, whole: Attempt, node: Attempt, result: Result, now: float) -> Attempt:
    """A node that could not run takes the whole job with it."""
    job = state.jobs[whole.id.job]
    only = job.tasks.only(whole.id.task)
    job.ended_parts.pop(node.id, None)
    if result.outcome.cause is Cause.FINISHED:
        if node.process is None:
            node = replace(node, process=result.process)
            procs.log(state, job, only, Happening.EXECUTING, result.started_at or now, node)
        procs.log(state, job, only, Happening.TERMINATED, now, node, result)
    elif not whole.failed_node:
        wishes = replace(whole.wishes, evict=Cause.RESCHEDULED)
        state.store(whole := replace(whole, wishes=wishes, failed_node=result.outcome))
        state.instruct(whole.host, Steer(whole.id, wishes))
    return whole


def awaits_nodes(state: State, whole: Attempt, result: Result, now: float) -> bool:
    """Whether the other nodes may run on, now that the first has ended."""
    if not whole.proc or whole.deleted_by or whole.wishes.evict or result.outcome.cause is not Cause.FINISHED:
        return False
    policy = ad_of(state.jobs[whole.id.job], whole.id.task).string("ParallelShutdownPolicy", now)
    return (policy or "").upper() == "WAIT_FOR_ALL"


def note_end(state: State, job: LiveJob, attempt: Attempt, result: Result, now: float) -> Ending:
    """Decide whether the task ends, and hold it if it is to be held. The attempt has left the job."""
    outcome, task = result.outcome, attempt.id.task
    only, proc = job.tasks.only(task), ad_of(job, task).proc
    if result.process and not attempt.process and outcome.ran:
        attempt = replace(attempt, process=result.process)
        procs.log(state, job, only, Happening.EXECUTING, result.started_at or now, attempt)
    began = not (attempt.waits_in_engine and attempt.process is None)
    former, before = Status.RUNNING if began else Status.IDLE, proc.runs
    if began:
        proc = replace(proc, runs=_summed(proc.runs, attempt, result, now))
    # It is judged as still running, and the ad adds the running attempt to these counts.
    runs = replace(proc.runs, matches=before.matches, checkpoints=before.checkpoints)
    exiting = JobAd(job, task, replace(proc, runs=runs), replace(attempt, process=None, standing=None))
    verdict = _verdict(exiting, attempt, outcome, now)
    if verdict is None:
        procs.store(state, job, only, proc)
        procs.log(state, job, only, Happening.TERMINATED, now, attempt, result)
        return Ending(outcome, True)
    action, _, why = verdict
    if action is Action.REMOVE:
        if outcome.cause is not Cause.ENGINE_CANCELLED or attempt.deleted_by:
            detail = outcome.detail if attempt.deleted_by else why.text
            outcome = replace(outcome, cause=Cause.DELETED, detail=detail)
        proc = procs.entering(replace(proc, remove_reason=proc.remove_reason or why.text), former, now)
    elif not (proc.hold and attempt.wishes.evict):
        proc = procs.entering(proc, former, now)
    if outcome.cause is Cause.MEMORY_LIMIT and (more := more_memory(JobAd(job, task, proc), now)):
        action, proc = (
            Action.REQUEUE,
            replace(proc, edits=proc.edits | {"requestmemory": ("RequestMemory", str(more))}),
        )
    if action is Action.HOLD and not proc.hold:
        proc = procs.held(proc, why)
        job.progress.add_user_hold(only)
        state.tell(job, EventKind.HELD, only, now, reason=why.text)
    procs.store(state, job, only, proc)
    # The log has been told of an engine's hold, which was the end of the run.
    if not attempt.waits_in_engine and result.outcome.cause is not Cause.FINISHED:
        procs.log(state, job, only, Happening.EVICTED, now, attempt, result, why.text)
    elif result.outcome.cause is Cause.FINISHED and action is Action.REQUEUE:
        procs.log(state, job, only, Happening.REQUEUED, now, attempt, result, why.text)
    if proc.hold and action is not Action.REMOVE:
        procs.log(state, job, only, Happening.HELD, now, reason=proc.hold.text)
    return Ending(outcome, action is Action.REMOVE)


def _verdict(ad: JobAd, attempt: Attempt, outcome: Outcome, now: float) -> Verdict | None:
    if outcome.cause is Cause.FINISHED:
        verdict = exit_verdict(ad, now)
        return verdict and verdict._replace(action=Action.REMOVE) if attempt.deleted_by else verdict
    if attempt.deleted_by or outcome.cause is Cause.DELETED:
        return Verdict(Action.REMOVE, now)
    if outcome.cause is Cause.ENGINE_CANCELLED:
        return Verdict(Action.REMOVE, now, HoldReason(say_outcome(outcome), HoldCode.UNSPECIFIED))
    if outcome.cause is Cause.LOST and attempt.grant.routing:
        # It may have finished, or may still be running, so only its owner can have it run again.
        return Verdict(Action.HOLD, now, HoldReason(say_outcome(outcome), HoldCode.UNSPECIFIED))
    if (code := outcome.hold_code or _HOLD_CODES.get(outcome.cause)) is None:
        text = "" if outcome.cause is Cause.RESCHEDULED else say_outcome(outcome)
        return Verdict(Action.REQUEUE, now, HoldReason(text, HoldCode.UNSPECIFIED))
    if outcome.cause in (Cause.BAD_TRANSFER, Cause.ENGINE_REFUSED):
        return Verdict(Action.HOLD, now, HoldReason(outcome.detail, code, outcome.hold_subcode))
    text, subcode = outcome.detail if outcome.hold_code else say_outcome(outcome), outcome.hold_subcode
    if outcome.cause is Cause.MEMORY_LIMIT:
        limit, used = int(attempt.grant.limits.memory or 0) >> 20, ad.number("MemoryUsage", now)
        text = f"Job has gone over memory limit of {limit} megabytes. Peak usage: {used or limit} megabytes."
        subcode = 102
    return Verdict(Action.HOLD, now, HoldReason(f"Error from {slot_name(attempt)}: {text}", code, subcode))


def _summed(runs: Runs, attempt: Attempt, result: Result, now: float) -> Runs:
    # A route may hear of the end long after it.
    ended_at = min(result.ended_at or now, now) if attempt.grant.routing else now
    usage, outcome, wall = result.usage, result.outcome, max(ended_at - attempt.started_at, 0)
    completed, process = outcome.cause is Cause.FINISHED, result.process or attempt.process
    # HTCondor counts a program that could not be executed, so `NumJobStarts < N` ends such retries.
    started = attempt.process or outcome.ran or outcome.cause is Cause.BAD_COMMAND
    started = started and outcome.cause is not Cause.NO_SOFTWARE
    return Runs(
        matches=runs.matches + 1,
        starts=runs.starts + bool(started),
        completions=runs.completions + completed,
        checkpoints=runs.checkpoints + attempt.checkpoints.succeeded,
        first_start=runs.first_start or attempt.started_at,
        last_start=attempt.started_at,
        last_host=slot_name(attempt),
        wall_s=runs.wall_s + wall,
        last_wall_s=wall,
        user_s=runs.user_s + usage.user_s,
        system_s=runs.system_s + usage.system_s,
        last_user_s=usage.user_s,
        last_system_s=usage.system_s,
        peak_memory=max(runs.peak_memory, attempt.peak_memory, usage.peak_memory),
        disk=max(runs.disk, result.disk),
        received=runs.received + (process.inputs.bytes if process and process.inputs else 0),
        sent=runs.sent + (result.outputs.bytes if result.outputs else 0),
        exit_code=outcome.exit_code if completed else runs.exit_code,
        signal=outcome.signal if completed else runs.signal,
    )
