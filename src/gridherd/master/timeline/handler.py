"""Gathers the timeline in short steps, between which the master goes on with its work."""

import asyncio
import sys
import time

from aiohttp import web

from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote.problems import query_of
from gridherd.master.timeline.chart import Chart, Holder
from gridherd.master.timeline.plan import Plan, is_exclusive
from gridherd.master.timeline.rows import Rows
from gridherd.master.timeline.window import fitting
from gridherd.model.api.problems import Problem
from gridherd.model.api.timeline import BarKind, NamedJob, Timeline, TimelineWanted
from gridherd.model.attempts import Attempt, Grant, PastAttempt
from gridherd.model.codec import decode
from gridherd.scheduler.bookings import Booking
from gridherd.spool import past_runs

# Of the history: the runs that one answer may hold, each counted once for each of its hosts, and the pages
# that it may search for them.
MOST_SHARES, MOST_PAGES = 40_000, 500
ATTEMPTS_A_STEP = 1000
# The default window suits so many of the latest runs, and a sample of the running ones.
RECENT_RUNS, SAMPLE = 20, 500


async def get_timeline(engine: Engine, request: web.Request) -> web.Response:
    wanted = query_of(request, TimelineWanted)
    return json_response(await timeline_of(engine, wanted, time.time()))


async def timeline_of(engine: Engine, wanted: TimelineWanted, now: float) -> Timeline:
    await engine.commit()
    rows, plan = Rows(engine.state, wanted), Plan(engine.state, now)
    running = await _running(engine, plan)
    since, until = await _window(engine, wanted, plan, running, now)
    waiting = plan.waiting()
    in_the_way = {job for waiter in waiting for job in waiter.behind}
    chart = Chart(rows, since, until, now, in_the_way)
    for planned in plan.planned:
        chart.add(*planned)
        await asyncio.sleep(0)
    for count, (attempt, booking) in enumerate(running, 1):
        kind = BarKind.SUSPENDED if attempt.wishes.suspended else BarKind.RUNNING
        holder = _holder(kind, attempt.id.job, attempt.grant)
        chart.add(holder, attempt.grant.shares, attempt.started_at, _limit(attempt, booking), attempt.id.task)
        if count % ATTEMPTS_A_STEP == 0:
            await asyncio.sleep(0)
    # What has ended meanwhile must be in the history, and each job's name in the spool.
    await engine.commit()
    complete_since = await _add_history(engine, chart, running, since, until)

    filled = chart.finish()
    mentioned = {bar.job for row in filled for bar in row.bars} | {waiter.job for waiter in waiting}
    mentioned |= {bar.ahead_of for row in filled for bar in row.bars} | in_the_way
    names = await engine.read(past_runs.names_and_owners, engine.spool, list(filter(None, mentioned)))
    return Timeline(
        now=now,
        since=since,
        until=until,
        complete_since=complete_since,
        hosts=rows.matching,
        rows=filled,
        waiting=waiting,
        reservations=plan.set_aside(),
        jobs=[NamedJob(id=id, name=name, owner=owner) for id, name, owner in names],
    )


async def _running(engine: Engine, plan: Plan) -> list[tuple[Attempt, Booking]]:
    found = []
    for count, (id, booking) in enumerate(engine.state.bookings.copy().items(), 1):
        if (attempt := engine.state.attempt(id)) and not (attempt.waits_in_engine or attempt.cleanup):
            found.append((attempt, booking))
            plan.note_running(booking)
        if count % ATTEMPTS_A_STEP == 0:
            await asyncio.sleep(0)
    return found


def _limit(attempt: Attempt, booking: Booking) -> float:
    """The scheduler does not plan a route's time, but the engine enforces the limit."""
    if attempt.grant.routing and (seconds := attempt.grant.limits.hard_time):
        return attempt.started_at + seconds
    return booking.end


async def _window(
    engine: Engine, wanted: TimelineWanted, plan: Plan, running: list[tuple[Attempt, Booking]], now: float
) -> tuple[float, float]:
    since, until = wanted.since, wanted.until
    if since is None and until is None:
        sample = running[:: len(running) // SAMPLE + 1]
        starts = await engine.read(past_runs.latest_starts, engine.spool, RECENT_RUNS)
        starts += [attempt.started_at for attempt, _ in sample]
        return fitting(now, plan.planned, starts, [_limit(*each) for each in sample])
    if since is None or until is None:
        raise Problem(
            422, "bad_value", "give both since and until, or neither", "since" if since is None else "until"
        )
    if until < since + 1:
        raise Problem(422, "bad_value", "until must be at least a second after since", "until")
    return since, until


async def _add_history(
    engine: Engine, chart: Chart, running: list[tuple[Attempt, Booking]], since: float, until: float
) -> float:
    """Return the time from which on nothing is missing."""
    drawn = {attempt.id for attempt, _ in running}
    position, shares, reached = sys.maxsize, 0, until
    for _ in range(MOST_PAGES):
        page = await engine.read(past_runs.page_before, engine.spool, position, since, until)
        # A host may report late, so the ends are only roughly in order. A whole page of old ones settles it.
        if page is None or page.latest_end < since:
            return since
        for record in page.records:
            if (past := decode(record, PastAttempt)).id in drawn:
                continue
            if shares >= MOST_SHARES:
                return min(past.ended_at, until)
            kind = BarKind.ENDED if past.outcome.succeeded else BarKind.FAILED
            holder = _holder(kind, past.id.job, past.grant)
            chart.add(holder, past.grant.shares, past.started_at, past.ended_at, past.id.task)
            shares += len(past.grant.shares)
        position, reached = page.position, page.earliest_end
    return min(max(reached, since), until)


def _holder(kind: BarKind, job: int, grant: Grant) -> Holder:
    return Holder(kind, job, is_exclusive(grant.amounts), grant.reservation, grant.ahead_of)
