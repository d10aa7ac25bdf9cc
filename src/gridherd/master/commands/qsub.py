"""`qsub`."""

import time
from contextlib import aclosing

from gridherd.core.control import on_delete
from gridherd.core.site_limits import is_by_limit
from gridherd.dialects.gridengine.accounting import sync_line
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import format_tasks
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.master.commands.call import Call
from gridherd.master.commands.submitting import accept, announcement, check_only, terse_id, was_turned_away
from gridherd.master.history import follow
from gridherd.model.attempts import Cause, Outcome
from gridherd.model.jobs import Job, Progress
from gridherd.model.patterns import is_number
from gridherd.model.reasons import say_outcome
from gridherd.wire import frames

# More dropped tasks than this are reported as ranges.
MOST_LINES = 1000


async def qsub(call: Call) -> int:
    if call.invocation.cursor:
        return await _resume(call, call.invocation.cursor)
    parsed = parse_qsub(call.invocation, call.engine.state.hosts, time.time())
    for warning in parsed.warnings:
        call.err(f"warning: {warning}")
    if check_only(call, parsed.spec, parsed.validation, show="verify" in parsed.switches):
        return 0
    job = await accept(call, parsed.spec, parsed.validation)
    call.out(terse_id(job) if parsed.switches.get("terse") else announcement(job))
    if job.spec.request.immediate:
        call.err("Waiting for immediate job to be scheduled.\n")
        if was_turned_away(call, job, "Your qsub request could not be scheduled; try again later."):
            return 1
        call.err(f"Your immediate job {job.id} has been successfully scheduled.")
    return await _wait(call, job, 0) if parsed.switches.get("sync") else 0


async def _resume(call: Call, cursor: str) -> int:
    if len(words := cursor.split()) != 2 or not all(map(is_number, words)):
        raise CommandError("qsub: the master never gave out that cursor")
    id, position = map(int, words)
    job = await call.engine.job(id)
    if job is None or not job.belongs_to(call.caller) or job.submission.request_key != call.invocation.key:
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
    is_for_a_person = call.invocation.terminal and outcome.cause is not Cause.FINISHED
    if unknown_to_grid_engine or is_by_limit(outcome) or is_for_a_person:
        call.err(f"Job {label}: {say_outcome(outcome)}")


def _report_dropped(call: Call, job: Job, progress: Progress) -> None:
    for drop in progress.dropped.values():
        if job.tasks.count(drop.tasks) > MOST_LINES:
            _report(call, f"{job.id}.{format_tasks(job.tasks, drop.tasks)}", drop.outcome)
            continue
        for task in job.tasks.each(drop.tasks):
            _report(call, job.label(task), drop.outcome)
