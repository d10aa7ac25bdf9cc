"""`qstat`."""

import sys
import time
from itertools import chain

from gridherd.core.state import LiveJob, State
from gridherd.dialects.gridengine import rows
from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.columns import Columns
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.listing import Listing, Section
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.queue_summary import summary_text, summary_xml
from gridherd.dialects.gridengine.queues import offers_of
from gridherd.dialects.gridengine.rows import Group, Row, StateFilter
from gridherd.master.commands.call import Call
from gridherd.master.commands.qstat_details import show_in_full, show_reasons
from gridherd.master.commands.queue_choice import (
    QUEUE_FLAGS,
    Candidates,
    chosen_queues,
    identities,
    state_letters,
)
from gridherd.master.commands.selection import matching_queues, resource_names
from gridherd.model.jobs import Job
from gridherd.model.patterns import fits_pattern

JOBS_A_TURN = 2500

SYNTAX = Syntax(
    "qstat [options]",
    {
        "-explain": Flag("a|A|c|E", "as -f, and with E say why a queue is in the error state"),
        "-ext": Flag("", "add each job's project; with -g c, the slots in each state"),
        "-f": Flag("", "show each queue instance, with its jobs"),
        "-F": Flag("[RESOURCE,...]", "the same, with what it offers"),
        "-g": Flag("c|d|t", "sum up each queue; a row for each array task; a row for each slot"),
        "-j": Flag("[JOB,...]", "show these jobs in full, or why each job waits"),
        "-ncb": Flag("", "leave out the binding to cores"),
        "-ne": Flag("", "with -f, leave out empty queues"),
        "-pri": Flag("", "add the columns for priorities"),
        "-r": Flag("", "show what each job requests"),
        "-s": Flag("STATES", "p pending, r running, s suspended, z finished, h held, or hu ho hs hj hd ha"),
        "-t": Flag("", "as -g t"),
        "-u": Flag("USER,...", "show these users' jobs, or all with '*'"),
        "-urg": Flag("", "add the columns for urgencies"),
        "-xml": Flag("", "print XML"),
        **QUEUE_FLAGS,
    },
)


async def qstat(call: Call) -> int:
    arguments = SYNTAX.parse(call.invocation.arguments)
    if set("".join(arguments.items("-g"))) - set("cdt"):
        raise SYNTAX.error("ERROR! wrong argument to -g option")
    if arguments.items("-j"):
        await show_in_full(call, arguments)
    elif "-j" in arguments:
        await show_reasons(call, arguments)
    elif _is_grouped(arguments, "c"):
        summary = summary_xml if "-xml" in arguments else summary_text
        await call.out_all(summary(await _queues(call, arguments), extended="-ext" in arguments))
    else:
        await _list(call, arguments)
    return 0


def _is_grouped(arguments: Arguments, letter: str) -> bool:
    return any(letter in item for item in arguments.items("-g"))


async def _queues(call: Call, arguments: Arguments) -> list[QueueNow]:
    users = await identities(arguments.items("-U"))
    state = call.engine.state
    if "-q" in arguments and not matching_queues(state, arguments.items("-q")):
        raise CommandError(f'error: no queue matches "{",".join(arguments.items("-q"))}"')
    return chosen_queues(state, arguments, users, time.time())


async def _list(call: Call, arguments: Arguments) -> None:
    try:
        wanted = StateFilter.parse("".join(arguments.flags.get("-s", ["prs"])))
    except ValueError as error:
        raise SYNTAX.error(str(error)) from None
    listing = _listing(call, arguments)
    by_queue = any(flag in arguments for flag in ("-f", "-F", "-explain"))
    users = [call.caller.user if user == "$user" else user for user in arguments.items("-u") or ["$user"]]
    queues = await _queues(call, arguments)
    recent = await _recently_finished(call) if wanted.finished else []

    # Which tasks run and which wait is read at one moment, or one that started would be in neither part.
    state = call.engine.state
    owners = {*state.job_counts, *(job.owner.user for job in recent)}
    owners = {owner for owner in owners if any(fits_pattern(owner, user) for user in users)}
    jobs = [job for job in state.jobs.values() if job.submission.owner.user in owners]
    running = _running_rows(state, jobs, wanted, queues, by_queue=by_queue, roles=listing.columns.roles)
    sections = _sections(state, queues, running, arguments) if by_queue else []
    # A queue's state does not keep a job from waiting for it.
    narrowed = any(flag in arguments for flag in QUEUE_FLAGS if flag != "-qs")
    groups = await _waiting_groups(call, jobs, wanted, Candidates(state, queues) if narrowed else None)

    others = chain(
        rows.waiting_rows(state, groups, each_task=_is_grouped(arguments, "d")),
        [rows.finished_row(job) for job in recent if job.owner.user in owners],
    )
    if by_queue:
        await call.out_all(
            (listing.xml_by_queue if "-xml" in arguments else listing.text_by_queue)(sections, others)
        )
    else:
        await call.out_all((listing.xml if "-xml" in arguments else listing.text)(running, others))


def _listing(call: Call, arguments: Arguments) -> Listing:
    columns = Columns(
        call.clock,
        roles="-t" in arguments or _is_grouped(arguments, "t"),
        processes="-t" in arguments,
        extended="-ext" in arguments,
        priorities="-pri" in arguments,
        urgencies="-urg" in arguments,
    )
    explained = state_letters(arguments, "-explain", "aAcE")
    return Listing(
        columns, requests="-r" in arguments, binding="-ncb" not in arguments, errors="E" in explained
    )


async def _recently_finished(call: Call) -> list[Job]:
    engine = call.engine
    # One that ends while the spool is read would be neither there nor in the queue.
    live, most = list(engine.state.jobs.values()), engine.state.settings.cluster.finished_jobs
    await engine.commit()
    stored = await engine.read(engine.spool.finished_jobs, sys.maxsize, most)
    found = {job.id: job for job in (*live, *stored) if not job.progress.unfinished}
    return [found[id] for id in sorted(found, reverse=True)[:most]]


def _running_rows(
    state: State,
    jobs: list[LiveJob],
    wanted: StateFilter,
    queues: list[QueueNow],
    *,
    by_queue: bool,
    roles: bool,
) -> list[Row]:
    running = [
        rows.running_row(job, attempt)
        for job in jobs
        if job.running
        for _, attempt in sorted(job.running.items())
        if rows.shows_running(job, attempt, wanted)
    ]
    if by_queue or roles:
        running = [part for row in running for part in rows.share_rows(state, row, roles=roles)]
    by_instance = rows.by_instance(running)
    if roles:
        return [row for queue in queues for row in by_instance.get(queue.instance.name, ())]
    shown = {queue.instance.name for queue in queues}
    return [row for row in running if row.share and row.share.instance in shown]


def _sections(
    state: State, queues: list[QueueNow], running: list[Row], arguments: Arguments
) -> list[Section]:
    by_instance, resources = rows.by_instance(running), resource_names(state, arguments.items("-F"))
    return [
        (
            queue,
            list(offers_of(state, queue, resources)) if "-F" in arguments else [],
            by_instance.get(queue.instance.name, []),
        )
        for queue in queues
        if queue.used or "-ne" not in arguments
    ]


async def _waiting_groups(
    call: Call, jobs: list[LiveJob], wanted: StateFilter, candidates: Candidates | None
) -> list[Group]:
    """Those that are in line come first, by priority."""
    if not wanted.pending and not wanted.holds:
        return []
    state, now = call.engine.state, time.time()
    waiting = list(map(rows.shown_as_waiting, jobs))
    by_rank: dict[tuple[bool, int], list[Group]] = {}
    async for turn in call.in_turns(zip(jobs, waiting, strict=True), JOBS_A_TURN):
        for job, tasks in turn:
            if tasks.bounds and (candidates is None or job in candidates):
                rank = not rows.is_in_line(state, job), -job.submission.spec.priority
                by_rank.setdefault(rank, []).extend(rows.waiting_groups(state, job, tasks, wanted, now))
    return list(chain.from_iterable(by_rank[rank] for rank in sorted(by_rank)))
