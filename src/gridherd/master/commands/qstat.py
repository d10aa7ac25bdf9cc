"""`qstat`."""

import sys
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import chain

from gridherd.core.state import LiveJob, State
from gridherd.core.why import why_waiting
from gridherd.dialects.gridengine import rows
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.details import job_details
from gridherd.dialects.gridengine.details_xml import unknown_jobs, xml_details
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.listing import text_listing, xml_listing
from gridherd.dialects.gridengine.rows import Row, StateFilter
from gridherd.dialects.gridengine.text import one_line
from gridherd.master.commands.call import Call
from gridherd.model.patterns import matches_instance
from gridherd.scheduler import QUEUE

FINISHED_JOBS_SHOWN = 100

SYNTAX = Syntax(
    "qstat [options]",
    {
        "-g": Flag("d", "give each waiting task of an array its own row"),
        "-j": Flag("[JOB,...]", "show these jobs in full, or why each job waits"),
        "-q": Flag("QUEUE[@HOST],...", "leave out jobs that run elsewhere"),
        "-s": Flag("STATES", "p pending, r running, z finished, h held, or hu ho hs hj hd ha"),
        "-u": Flag("USER,...", "show these users' jobs, or all with '*'"),
        "-xml": Flag("", "print XML"),
    },
    unsupported="-explain -ext -f -F -l -ncb -ne -pe -pri -qs -r -t -U -urg",
)


async def qstat(call: Call) -> int:
    arguments = SYNTAX.parse(call.invocation.arguments)
    if arguments.items("-j"):
        await _show_in_full(call, arguments)
    elif "-j" in arguments:
        await _show_reasons(call, arguments)
    else:
        await _list(call, arguments)
    return 0


async def _show_in_full(call: Call, arguments: Arguments) -> None:
    state, references = call.engine.state, arguments.items("-j")
    jobs = {job.id: job for reference in references for job in state.find(reference)}
    explained = ((job, why_waiting(state, job, time.time())) for job in jobs.values() if job.id in state.jobs)
    if "-xml" in arguments:
        await call.out_all(xml_details(explained) if jobs else [unknown_jobs(references)])
    elif jobs:
        await call.out_all(job_details(job, reasons, call.clock) for job, reasons in explained)
    else:
        raise CommandError(f"Following jobs do not exist: \n{', '.join(references)}")


async def _show_reasons(call: Call, arguments: Arguments) -> None:
    if "-xml" in arguments:
        raise CommandError("error: qstat -xml -j needs a list of jobs, such as '*'")
    state = call.engine.state
    jobs_by_reason: dict[str, list[str]] = {}
    for job in state.jobs.values():
        for reason in why_waiting(state, job, time.time()):
            jobs_by_reason.setdefault(one_line(str(reason)), []).append(str(job.id))
    await call.out_all(
        f"Waiting because {reason}\n\t{','.join(ids)}\n\n" for reason, ids in jobs_by_reason.items()
    )


async def _list(call: Call, arguments: Arguments) -> None:
    state, queues = call.engine.state, arguments.items("-q")
    try:
        wanted = StateFilter.parse("".join(arguments.flags.get("-s", ["prs"])))
    except ValueError as error:
        raise SYNTAX.error(str(error)) from None
    if unknown := set("".join(arguments.items("-g"))) - {"d"}:
        raise CommandError(f"error: gridherd does not support qstat -g {min(unknown)}")
    if queues and not any(matches_instance(queue, QUEUE, host) for queue in queues for host in state.hosts):
        raise CommandError(f'error: no queue matches "{",".join(queues)}"')

    users = [call.caller.user if user == "$user" else user for user in arguments.items("-u") or ["$user"]]
    owners = {job.owner.user for job in state.jobs.values()} | {call.caller.user}
    owners = {owner for owner in owners if any(fnmatchcase(owner, user) for user in users)}
    finished = []
    if wanted.finished:
        await call.engine.commit()
        recent = await call.engine.read(call.engine.spool.finished_jobs, sys.maxsize, FINISHED_JOBS_SHOWN)
        finished = [
            rows.finished_row(job) for job in recent if job.owner.user in owners and job.id not in state.jobs
        ]

    # All is read here at one moment. A job that started while the rows were sent would be in neither part.
    jobs = [job for job in state.jobs.values() if job.owner.user in owners]
    running = list(_running_rows(jobs, queues)) if wanted.running else []
    waiting = _waiting_rows(state, jobs, wanted, each_task="-g" in arguments)
    render = xml_listing if "-xml" in arguments else text_listing
    await call.out_all(render(running, chain(waiting, finished), call.clock))


def _running_rows(jobs: list[LiveJob], queues: list[str]) -> Iterator[Row]:
    for job in jobs:
        for _, attempt in sorted(job.running.items()):
            share = attempt.grant.shares[0]
            if not queues or any(matches_instance(queue, share.queue, share.host) for queue in queues):
                yield rows.running_row(job, attempt)


def _waiting_rows(
    state: State, jobs: list[LiveJob], wanted: StateFilter, *, each_task: bool
) -> Iterator[Row]:
    now = time.time()
    waiting = sorted(
        (job for job in jobs if job.waiting), key=lambda job: (not job.ready, -job.spec.priority)
    )
    grouped = [(job, rows.waiting_groups(state, job, wanted, now)) for job in waiting]
    return (row for job, groups in grouped for row in rows.waiting_rows(job, groups, each_task=each_task))
