"""`qacct`."""

import asyncio
import grp
import time
from contextlib import suppress

from gridherd.core.privacy import seen_with
from gridherd.dialects.gridengine.accounting import accounting_record, never_started
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import format_range
from gridherd.dialects.gridengine.usage_summary import Summary, selection_of
from gridherd.master.commands.call import Call
from gridherd.master.history import pages
from gridherd.model.accounting import Selection, Totals, Value
from gridherd.model.attempts import Cause
from gridherd.model.jobs import Job
from gridherd.model.patterns import is_number
from gridherd.spool.accounting import needs_an_attempt

SYNTAX = Syntax(
    "qacct [options]",
    {
        "-A": Flag("[ACCOUNT]", "sum up by account, or only this one"),
        "-ar": Flag("[NUMBER]", "the same for advance reservations"),
        "-D": Flag("[DEPARTMENT]", "for departments"),
        "-g": Flag("[GROUP]", "for Unix groups"),
        "-h": Flag("[HOST]", "for hosts"),
        "-o": Flag("[USER]", "for owners"),
        "-u": Flag("[USER]", "the same as -o"),
        "-P": Flag("[PROJECT]", "for projects"),
        "-pe": Flag("[PE]", "for parallel environments"),
        "-q": Flag("[QUEUE[@HOST]]", "for queues"),
        "-slots": Flag("[NUMBER]", "for numbers of slots"),
        "-b": Flag("TIME", "only attempts that started since [[CC]YY]MMDDhhmm[.SS]"),
        "-e": Flag("TIME", "only those that started by then"),
        "-d": Flag("DAYS", "only those of the last days, or of those after -b or before -e"),
        "-E": Flag("", "make -b, -e and -d go by the end"),
        "-j": Flag("[JOB]", "show each attempt of the job with this number, name or pattern"),
        "-t": Flag("FIRST[-LAST[:STEP]]", "with -j, only these tasks"),
        "-m": Flag("", "one record for all the processes of a parallel job, as there always is"),
    },
    unsupported="-f -l",
)


async def qacct(call: Call) -> int:
    arguments = await _parse(call)
    try:
        selection = selection_of(arguments, call.engine.state.settings, call.clock, time.time())
    except ValueError as error:
        raise CommandError(f"qacct: {error}") from None
    # Whatever has left `qstat` is in the history once this returns.
    await call.engine.commit()
    reference = arguments.last("-j")
    shown = "-j" in arguments and await _show_jobs(call, reference or "*", selection)
    if reference is None:
        await _sum_up(call, Summary(arguments), selection)
    elif selection.tasks and not shown:
        raise CommandError(f"error: Job-array tasks {reference}.{format_range(selection.tasks)} not found")
    elif not shown:
        raise CommandError(f"error: job {'id' if is_number(reference) else 'name'} {reference} not found")
    return 0


async def _parse(call: Call) -> Arguments:
    arguments = SYNTAX.parse(call.invocation.arguments)
    if "-t" in arguments and "-j" not in arguments:
        raise SYNTAX.error("ERROR! -t option needs -j")
    if "-u" in arguments:
        arguments.flags.setdefault("-o", []).extend(arguments.flags.pop("-u"))
    if is_number(group := arguments.last("-g") or ""):
        with suppress(KeyError, OverflowError):
            arguments.flags["-g"] = [(await asyncio.to_thread(grp.getgrgid, int(group))).gr_name]
    return arguments


async def _sum_up(call: Call, summary: Summary, selection: Selection) -> None:
    totals: dict[tuple[Value, ...], Totals] = {}
    async for page in pages(call.engine, call.engine.spool.accounting.totals, summary.facets, selection):
        for key, sums in page.items():
            totals[key] = totals.get(key, Totals()).plus(sums)
    await call.out_all(summary.lines(totals))


async def _show_jobs(call: Call, reference: str, selection: Selection) -> bool:
    """Return whether there was anything to show."""
    engine, shown = call.engine, False
    async for ids in pages(engine, engine.spool.accounting.jobs, reference, selection):
        for id in ids:
            if job := await engine.job(id):
                shown |= await _show_job(call, call.access.view_of(job), selection)
    return shown


async def _show_job(call: Call, job: Job, selection: Selection) -> bool:
    engine, settings, shown = call.engine, call.engine.state.settings, False
    async for attempts in pages(engine, engine.spool.accounting.attempts, job.id, selection):
        await call.out_all(
            accounting_record(job, seen_with(job, past), settings, call.clock) for past in attempts
        )
        shown |= bool(attempts)
    if (drop := job.progress.dropped.get(Cause.PREDECESSOR_FAILED)) and not needs_an_attempt(selection):
        cancelled = drop.tasks & job.tasks.select(selection.tasks or job.tasks)
        records = (never_started(job, task, drop) for task in job.tasks.each(cancelled))
        await call.out_all(accounting_record(job, past, settings, call.clock) for past in records)
        shown |= bool(cancelled)
    return shown
