"""`condor_q`."""

import time

from gridherd.core.ads import tabulate
from gridherd.dialects.htcondor.arguments import Option, Selection, Syntax
from gridherd.dialects.htcondor.reports import output
from gridherd.dialects.htcondor.reports.jobs import JobColumns
from gridherd.dialects.htcondor.reports.printers import Table
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_listing import Listing, in_slices
from gridherd.model.job_ad import JobAd

SYNTAX = Syntax(
    "condor_q [CLUSTER | CLUSTER.PROC | OWNER]... [options]",
    (Option("constraint", "only the jobs for which it is true", "EXPRESSION"), *output.OPTIONS),
)


async def condor_q(call: Call) -> int:
    now, selection = time.time(), Selection()
    shown = output.Output[JobAd](call.clock, now)
    for word in SYNTAX.words(call.invocation.arguments):
        if word.option == "constraint":
            selection.constraints += word.values
        elif not shown.take(word):
            selection.add(word.values[0])
    printer = shown.printer(empty_json=False) or Table(JobColumns(call.clock, now).queued())
    listing = Listing(call, printer)
    async for job, tasks in in_slices(call, selection, now, shown.limit):
        await listing.add(tabulate(job, tasks, printer.cells))
    await listing.end()
    return 0
