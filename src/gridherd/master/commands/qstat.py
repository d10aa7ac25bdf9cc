"""`qstat`."""

import sys
import time
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from itertools import chain

from gridherd.core.state import LiveJob, State
from gridherd.core.why import why_waiting
from gridherd.dialects.gridengine import queues, rows
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.details import job_details
from gridherd.dialects.gridengine.details_xml import unknown_jobs, xml_details
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.listing import XML_START, Listing, Section
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.dialects.gridengine.rows import Row, StateFilter
from gridherd.dialects.gridengine.text import one_line, xml_lines
from gridherd.master.commands.call import Call
from gridherd.master.commands.selection import matching_queues, resource_names
from gridherd.model.attempts import PastAttempt
from gridherd.model.jobs import Job

ATTEMPTS_SHOWN = 20

SYNTAX = Syntax(
    "qstat [options]",
    {
        "-f": Flag("", "show each queue instance, with its jobs"),
        "-F": Flag("[RESOURCE,...]", "the same, with what it offers"),
        "-g": Flag("c|d|t", "sum up each queue; a row for each array task; a row for each slot"),
        "-ne": Flag("", "with -f, leave out empty queues"),
        "-r": Flag("", "show what each job requests"),
        "-j": Flag("[JOB,...]", "show these jobs in full, or why each job waits"),
        "-q": Flag("QUEUE[@HOST],...", "leave out jobs that run elsewhere"),
        "-s": Flag("STATES", "p pending, r running, s suspended, z finished, h held, or hu ho hs hj hd ha"),
        "-u": Flag("USER,...", "show these users' jobs, or all with '*'"),
        "-xml": Flag("", "print XML"),
    },
    unsupported="-explain -ext -l -ncb -pe -pri -qs -t -U -urg",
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
    references = arguments.items("-j")
    pasts = await _past_attempts(call, references)
    state = call.engine.state
    jobs = {job.id: job for reference in references for job in state.find(reference)}
    explained = ((job, why_waiting(state, job, time.time())) for job in jobs.values() if job.id in state.jobs)
    if "-xml" in arguments:
        await call.out_all(xml_details(explained) if jobs else [unknown_jobs(references)])
    elif jobs:
        await call.out_all(
            job_details(job, reasons, pasts.get(job.id, []), call.clock) for job, reasons in explained
        )
    else:
        raise CommandError(f"Following jobs do not exist: \n{', '.join(references)}")


async def _past_attempts(call: Call, references: list[str]) -> dict[int, list[PastAttempt]]:
    """The latest of those jobs that have a task that came back to the queue."""
    engine = call.engine
    ids = [job.id for name in references for job in engine.state.find(name) if job.progress.attempts.groups]
    if ids:
        await engine.commit()
    return {id: (await engine.read(engine.spool.latest_history, id, None, ATTEMPTS_SHOWN))[0] for id in ids}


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
    groups = set("".join(arguments.items("-g")))
    try:
        wanted = StateFilter.parse("".join(arguments.flags.get("-s", ["prs"])))
        if groups - set("cdt"):
            raise ValueError("ERROR! wrong argument to -g option")
    except ValueError as error:
        raise SYNTAX.error(str(error)) from None
    users = [call.caller.user if user == "$user" else user for user in arguments.items("-u") or ["$user"]]
    recent = await _recently_finished(call) if wanted.finished else []

    # The rest is read at one moment, or a job that started meanwhile would be in neither part.
    state = call.engine.state
    shown = matching_queues(state, arguments.items("-q") or ["*"])
    if "-q" in arguments and not shown:
        raise CommandError(f'error: no queue matches "{",".join(arguments.items("-q"))}"')
    if "c" in groups:
        await call.out_all(_summary(state, shown, as_xml="-xml" in arguments))
        return
    owners = {*state.job_counts, *(job.owner.user for job in recent)}
    owners = {owner for owner in owners if any(fnmatchcase(owner, user) for user in users)}
    jobs = [job for job in state.jobs.values() if job.owner.user in owners]
    finished = [rows.finished_row(job) for job in recent if job.owner.user in owners]
    waiting = chain(_waiting_rows(state, jobs, wanted, each_task="d" in groups), finished)

    by_queue, listing = (
        "-f" in arguments or "-F" in arguments,
        Listing(call.clock, "t" in groups, "-r" in arguments),
    )
    running = [
        rows.running_row(job, attempt)
        for job in jobs
        for _, attempt in sorted(job.running.items())
        if (wanted.suspended if attempt.wishes.suspended else wanted.running)
    ]
    if by_queue or listing.roles:
        running = [part for row in running for part in rows.share_rows(state, row, roles=listing.roles)]
    running = [row for row in running if row.share and row.share.instance in shown]
    if by_queue:
        sections = _sections(state, shown, running, arguments)
        await call.out_all(
            (listing.xml_by_queue if "-xml" in arguments else listing.text_by_queue)(sections, waiting)
        )
    else:
        await call.out_all((listing.xml if "-xml" in arguments else listing.text)(running, waiting))


async def _recently_finished(call: Call) -> list[Job]:
    engine = call.engine
    await engine.commit()
    return await engine.read(
        engine.spool.finished_jobs, sys.maxsize, engine.state.settings.cluster.finished_jobs
    )


def _summary(state: State, shown: Collection[str], *, as_xml: bool) -> list[str]:
    sums = list(
        queues.summaries([queue for queue in queues_now(state, time.time()) if queue.instance.name in shown])
    )
    if as_xml:
        return [
            XML_START,
            *xml_lines([("cluster_queue_summary", list(s.items())) for s in sums], 1),
            "</job_info>\n",
        ]
    return [f"{queues.SUMMARY_HEADER}\n{'-' * 80}\n", *map(queues.summary_line, sums)]


def _sections(
    state: State, shown: Collection[str], running: list[Row], arguments: Arguments
) -> list[Section]:
    by_instance: dict[str, list[Row]] = {}
    for row in running:
        by_instance.setdefault(row.share.instance if row.share else "", []).append(row)
    resources = resource_names(state, arguments.items("-F"))
    return [
        (
            queue,
            list(queues.offers_of(state, queue, resources)) if "-F" in arguments else [],
            by_instance.get(name, []),
        )
        for queue in queues_now(state, time.time())
        if (name := queue.instance.name) in shown and (queue.used or "-ne" not in arguments)
    ]


def _waiting_rows(
    state: State, jobs: list[LiveJob], wanted: StateFilter, *, each_task: bool
) -> Iterator[Row]:
    now = time.time()
    waiting = sorted(
        (job for job in jobs if job.waiting), key=lambda job: (not job.ready, -job.spec.priority)
    )
    grouped = [(job, rows.waiting_groups(state, job, wanted, now)) for job in waiting]
    return (row for job, groups in grouped for row in rows.waiting_rows(job, groups, each_task=each_task))
