"""`qacct -j`."""

from gridherd.dialects.gridengine.accounting import accounting_record, never_started
from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import format_range, parse_range
from gridherd.master.commands.call import Call
from gridherd.master.history import past_attempts
from gridherd.model.attempts import Cause
from gridherd.model.jobs import Job
from gridherd.model.patterns import is_number
from gridherd.model.tasks import TaskRange

SYNTAX = Syntax(
    "qacct -j [JOB] [options]",
    {
        "-j": Flag("[JOB]", "show each attempt of the job with this number, name or pattern"),
        "-o": Flag("USER", "only this user's jobs"),
        "-t": Flag("FIRST[-LAST[:STEP]]", "only these tasks"),
    },
    unsupported="-A -ar -b -d -D -e -E -f -g -h -l -m -P -pe -q -slots",
)


async def qacct(call: Call) -> int:
    arguments, engine = SYNTAX.parse(call.invocation.arguments), call.engine
    if "-j" not in arguments:
        raise CommandError("error: gridherd's qacct makes no summaries; use qacct -j [JOB]")
    reference = (arguments.flags["-j"] or ["*"])[-1]
    try:
        tasks = parse_range(arguments.flags["-t"][-1]) if "-t" in arguments else None
    except ValueError as error:
        raise CommandError(f"qacct: {error}") from None

    # Whatever has left `qstat` is in the history once this returns.
    await engine.commit()
    shown = 0
    for id in await engine.read(engine.spool.job_ids, reference):
        job = await engine.job(id)
        if job and job.owner.user in arguments.flags.get("-o", [job.owner.user]):
            shown += await _show(call, job, tasks)
    if shown:
        return 0
    if tasks:
        raise CommandError(f"error: Job-array tasks {reference}.{format_range(tasks)} not found")
    raise CommandError(f"error: job {'id' if is_number(reference) else 'name'} {reference} not found")


async def _show(call: Call, job: Job, tasks: TaskRange | None) -> int:
    shown = 0
    only_task = tasks.first if tasks and len(tasks) == 1 else None
    async for past in past_attempts(call.engine, job.id, only_task):
        if not tasks or past.id.task in tasks:
            await call.out_all([accounting_record(job, past, call.clock)])
            shown += 1
    if drop := job.progress.dropped.get(Cause.PREDECESSOR_FAILED):
        cancelled = drop.tasks & job.tasks.select(tasks or job.tasks)
        records = (never_started(job, task, drop) for task in job.tasks.each(cancelled))
        await call.out_all(accounting_record(job, past, call.clock) for past in records)
        shown += job.tasks.count(cancelled)
    return shown
