"""`/v1/usage/series`. The history is read once for each span, and after that only what has been added."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from aiohttp import web

from gridherd.core.condor.proc_attempts import own_account
from gridherd.core.state import State
from gridherd.master.bodies import json_response
from gridherd.master.engine import Engine
from gridherd.master.remote.problems import query_of
from gridherd.master.usage.tally import Tally
from gridherd.model.api.series import SeriesWanted, Span, Spell
from gridherd.spool.usage import SPELLS_SEARCHED


async def get_series(engine: Engine, request: web.Request) -> web.Response:
    wanted = query_of(request, SeriesWanted)
    tally = await request.app[TRENDS].up_to_now(wanted.span)
    return json_response(tally.series(wanted.by, wanted.limit))


class Trends:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Each with the position in the history that it has come to.
        self._kept: dict[Span, tuple[Tally, int]] = {}
        self._turns: dict[Span, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def up_to_now(self, span: Span) -> Tally:
        """Of the runs that have ended and those that have not."""
        async with self._turns[span]:
            await self._catch_up(span)
            # That may have taken long, and runs that ended meanwhile are no longer in the state.
            tally = (await self._catch_up(span)).copy()
            running = running_spells(self._engine.state)
        while spells := list(islice(running, SPELLS_SEARCHED)):
            tally.add(spells)
            await asyncio.sleep(0)
        return tally

    async def _catch_up(self, span: Span) -> Tally:
        engine = self._engine
        await engine.commit()
        last, now = await engine.read(engine.spool.usage.last), time.time()
        if span not in self._kept or self._kept[span][0].is_ahead_of(now):
            self._kept[span] = Tally(span), 0
        tally, position = self._kept[span]
        tally.slide_to(now)
        while position < last:
            spells, position = await engine.read(engine.spool.usage.spells, tally.since, last, position)
            tally.add(spells)
            self._kept[span] = tally, position
        return tally


def running_spells(state: State) -> Iterator[Spell]:
    for host in list(state.hosts.values()):
        for id in list(host.running):
            attempt = state.attempt(id)
            if attempt and not (id.part or attempt.cleanup or attempt.waits_in_engine):
                job, grant = state.jobs[id.job], attempt.grant
                yield (
                    job.owner.user,
                    own_account(job, id.task) or job.spec.account or "",
                    grant.project or "",
                    grant.slots,
                    attempt.restarts + 1,
                    job.submission.submitted_at,
                    attempt.started_at,
                    math.inf,
                )


TRENDS = web.AppKey("trends", Trends)
