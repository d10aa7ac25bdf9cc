"""`condor_transfer_data`: fetching the output of procs that were submitted with `-spool`."""

import time

from gridherd.core.condor.ads import ad_of
from gridherd.dialects.htcondor.arguments import Option, Selection, Syntax
from gridherd.dialects.htcondor.files import ProcFiles
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_selection import selected
from gridherd.master.deputies.couriers import couriers_problems
from gridherd.wire import frames

SYNTAX = Syntax(
    "condor_transfer_data [options] CLUSTER.PROC | CLUSTER | USER ...",
    (Option("constraint", "the jobs for which it is true", "EXPRESSION"), Option("all", "all jobs")),
)


async def condor_transfer_data(call: Call) -> int:
    selection, words = Selection(), list(SYNTAX.words(call.invocation.arguments))
    if not words:
        raise SYNTAX.error("You did not specify any jobs")
    for option, values in words:
        if not option:
            selection.add(values[0])
        selection.constraints += values if option == "constraint" else ()
    if any(word.option == "all" for word in words):
        SYNTAX.refuse_all_with_named(selection)
    engine, failed = call.engine, False
    chosen = list(selected(engine.state, selection, now := time.time(), call.access))
    call.out("Fetching data files...")
    for owner in {job.owner for job, _ in chosen}:
        with couriers_problems():
            await engine.stores.know_of(owner)
    spooled = (
        (job, task, files)
        for job, tasks in chosen
        if job.id in engine.stores.sizes
        for task in job.tasks.each(tasks)
        if task in job.queued and (files := ProcFiles(LaunchedAd(ad_of(job, task), now))).is_spooled
    )
    if call.access.token:
        call.put(frames.FETCH, " ".join(f"{job.id}.{task - 1}" for job, task, _ in spooled))
        return 0
    for job, task, files in spooled:
        errand = files.unspooling(engine.stores.path(job.owner, job.id, task))
        ends = engine.deputies.at_master(job.owner), engine.deputies.at_origin(job)
        with couriers_problems():
            failure = await engine.courier.copy(*ends, errand)
        if failure:
            call.err(f"ERROR: Failed to fetch the files of job {job.id}.{task - 1}: {failure.text}")
            failed = True
    return int(failed)
