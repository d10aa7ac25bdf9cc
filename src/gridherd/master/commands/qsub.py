"""`qsub`."""

import time
from contextlib import aclosing

from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.core.control import on_delete
from gridherd.dialects.gridengine.accounting import sync_line
from gridherd.dialects.gridengine.details import verification
from gridherd.dialects.gridengine.errors import CommandError, cannot_run
from gridherd.dialects.gridengine.ranges import format_range, format_tasks
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.master.commands.call import Call
from gridherd.master.commands.verifying import verify, warn_if_it_never_fits
from gridherd.master.history import follow
from gridherd.master.submission import submit
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Job, Progress
from gridherd.model.reasons import say_outcome
from gridherd.model.refusals import Refused
from gridherd.scheduler.shape import Kind
from gridherd.wire import frames

# More dropped tasks than this are reported as ranges.
MOST_LINES = 1000


async def qsub(call: Call) -> int:
    if call.invocation.cursor:
        return await _resume(call, call.invocation.cursor)
    parsed = parse_qsub(call.invocation, call.engine.state.hosts, time.time())
    for warning in parsed.warnings:
        call.err(f"warning: {warning}")
    try:
        if parsed.switches.get("verify") or parsed.validation in "vp":
            spec = admission.checked(call.engine.state, parsed.spec, call.caller)
            if parsed.validation in "vp":
                return verify(
                    call, Kind.of(spec, call.caller), "Unable to run job", as_it_is=parsed.validation == "p"
                )
            call.put(frames.STDOUT, verification(spec, call.caller, call.clock))
            return 0
        job = await submit(
            call.engine,
            Submit(parsed.spec, call.caller, call.invocation.key, must_fit=parsed.validation == "e"),
        )
    except Refused as refusal:
        raise cannot_run(refusal) from None

    if parsed.validation == "w" and job.id in call.engine.state.jobs:
        warn_if_it_never_fits(call, job)
    if not any(host.boot for host in call.engine.state.hosts.values()):
        call.err("warning: no execd is running, so the job waits until `gridherd up`")
    id = f"{job.id}.{format_range(job.spec.array)}" if job.spec.array else str(job.id)
    kind = "job-array" if job.spec.array else "job"
    call.out(
        id if parsed.switches.get("terse") else f'Your {kind} {id} ("{job.spec.name}") has been submitted'
    )
    return await _wait(call, job, 0) if parsed.switches.get("sync") else 0


async def _resume(call: Call, cursor: str) -> int:
    id, position = map(int, cursor.split())
    job = await call.engine.job(id)
    if job is None or job.submission.request_key != call.invocation.key:
        raise CommandError(f"qsub: the cluster no longer knows job {id}")
    if not call.invocation.interrupted:
        return await _wait(call, job, position)
    if live := call.engine.state.jobs.get(id):
        on_delete(call.engine.state, live, live.tasks.everything(), call.caller, time.time())
        call.err(f"Interrupted: job {id} is being deleted.")
    return 1


async def _wait(call: Call, job: Job, after: int) -> int:
    async with aclosing(follow(call.engine, job.id, after)) as updates:
        async for attempts, position, progress in updates:
            for past in attempts:
                if past.final:
                    _report(call, job.label(past.id.task), past.outcome)
                elif call.invocation.terminal and progress and past.id.task in progress.in_error:
                    call.err(
                        f"Job {job.label(past.id.task)} awaits qmod -cj or qdel: {say_outcome(past.outcome)}"
                    )
            call.put(frames.CURSOR, f"{job.id} {position}")
            if progress is None or progress.unfinished:
                await call.flush()
    assert progress, "the last news of a job has its progress"
    _report_dropped(call, job, progress)
    return progress.exit_code


def _report(call: Call, label: str, outcome: Outcome) -> None:
    (call.out if outcome.succeeded else call.err)(sync_line(label, outcome))
    unknown_to_grid_engine = outcome.cause in (Cause.PREDECESSOR_FAILED, Cause.LOST, Cause.HOST_RESTARTED)
    if unknown_to_grid_engine or (call.invocation.terminal and outcome.cause is not Cause.FINISHED):
        call.err(f"Job {label}: {say_outcome(outcome)}")


def _report_dropped(call: Call, job: Job, progress: Progress) -> None:
    for drop in progress.dropped.values():
        if job.tasks.count(drop.tasks) > MOST_LINES:
            _report(call, f"{job.id}.{format_tasks(job.tasks, drop.tasks)}", drop.outcome)
            continue
        for task in job.tasks.each(drop.tasks):
            _report(call, job.label(task), drop.outcome)
