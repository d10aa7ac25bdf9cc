"""The stream of events: pages of the journal, each of which may wait for its first."""

import asyncio
import re
from contextlib import suppress

from aiohttp import web

from gridherd.master.access.identity import Caller, caller_in
from gridherd.master.bodies import json_response
from gridherd.master.engine import EVERY_JOB, Engine
from gridherd.master.remote.problems import query_of
from gridherd.model.api.problems import Problem
from gridherd.model.api.queries import Event, EventPage, EventsWanted
from gridherd.model.journal import ENTRIES_KEPT, Entry
from gridherd.model.privacy import HIDDEN, public_outcome
from gridherd.model.reasons import say_outcome, say_time
from gridherd.spool.journal import Extent, Journal

# Commits share the spool's thread with these reads.
ENTRIES_A_READ = 2000
# One who waits looks no more often than this, however busy the cluster is.
LOOK_INTERVAL = 0.05
_CURSOR = re.compile(r"([0-9a-f]{8})-([0-9]{1,18})")


async def get_events(engine: Engine, request: web.Request) -> web.Response:
    wanted, caller = query_of(request, EventsWanted), caller_in(engine, request)
    with engine.watching(wanted.job or EVERY_JOB) as changed:
        await engine.commit()
        page = await _page(engine, caller, wanted, wanted.after)
        with suppress(TimeoutError):
            async with asyncio.timeout(wanted.wait):
                while wanted.wait and not page.events and not page.more:
                    await asyncio.sleep(LOOK_INTERVAL)
                    await changed.wait()
                    changed.clear()
                    page = await _page(engine, caller, wanted, page.next)
    return json_response(page)


async def _page(engine: Engine, caller: Caller, wanted: EventsWanted, cursor: str | None) -> EventPage:
    extent, position, entries = await engine.read(_read, engine.spool.journal, cursor, wanted.limit)
    events = [
        _event_of(entry, _cursor(extent, number), await _may_see_why(engine, caller, entry))
        for number, entry in enumerate(entries, position + 1)
        if wanted.job in (None, entry.job)
    ]
    position += len(entries)
    return EventPage(events=events, next=_cursor(extent, position), more=position < extent.end)


def _read(journal: Journal, cursor: str | None, limit: int) -> tuple[Extent, int, list[Entry]]:
    """All on the spool's thread, so that no commit drops entries in between."""
    extent = journal.extent()
    position = _position(extent, cursor)
    return extent, position, journal.after(position, min(limit, ENTRIES_A_READ))


def _cursor(extent: Extent, position: int) -> str:
    return f"{extent.cluster[:8]}-{position}"


def _position(extent: Extent, cursor: str | None) -> int:
    if cursor in (None, "now"):
        return extent.end if cursor else extent.start
    found = _CURSOR.fullmatch(cursor or "")
    if not found or not extent.cluster.startswith(found[1]) or int(found[2]) > extent.end:
        raise Problem(422, "bad_cursor", "that is no cursor of this cluster's events", "after")
    if int(found[2]) < extent.start:
        detail = (
            f"{extent.start - int(found[2]):,} events after that cursor are gone, as the latest "
            f"{ENTRIES_KEPT:,} are kept: query the queue and the history, and go on from `now`"
        )
        raise Problem(410, "cursor_expired", detail, "after")
    return int(found[2])


async def _may_see_why(engine: Engine, caller: Caller, entry: Entry) -> bool:
    if caller.identity.grid is None or entry.uid != caller.identity.uid:
        return caller.controls_all or entry.uid == caller.identity.uid
    # The journal knows only the login name, which grid users share.
    has_text = entry.reason or (entry.outcome and entry.outcome.detail)
    job = await engine.job(entry.job) if has_text else None
    return job is not None and caller.sees_all_of(job)


def _event_of(entry: Entry, cursor: str, may_see_why: bool) -> Event:
    (first, step), outcome, reason = entry.numbering, entry.outcome, entry.reason
    if not may_see_why:
        outcome, reason = outcome and public_outcome(outcome), reason and HIDDEN
    return Event(
        cursor=cursor,
        kind=entry.kind,
        at=say_time(entry.at),
        job=entry.job,
        procs=[
            ((start - first) // step, (end - first) // step - 1) for start, end in entry.tasks.intervals()
        ],
        host=entry.host,
        exit_code=outcome.exit_code if outcome else None,
        signal=outcome.signal if outcome else None,
        reason=say_outcome(outcome) if outcome else reason,
    )
