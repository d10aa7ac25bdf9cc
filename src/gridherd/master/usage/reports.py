"""The `/v1/usage` routes. Each tells of the history as it was when the request came."""

import asyncio
import operator
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from gridherd.master.access.identity import Caller, caller_in
from gridherd.master.bodies import json_lines
from gridherd.master.engine import Engine
from gridherd.master.history import pages
from gridherd.master.remote.problems import query_of
from gridherd.model.api.usage import RunsWanted, UsageRecord, UsageTotals, UsageWanted, usage_record
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS
from gridherd.spool.usage import Runs


async def get_totals(engine: Engine, request: web.Request) -> web.StreamResponse:
    """All that is summed is public."""
    wanted, usage = query_of(request, UsageWanted), engine.spool.usage
    await engine.commit()
    totals: dict[tuple[str | None, str | None], Sequence[float]] = {}
    async for page in pages(engine, usage.sums, wanted, await engine.read(usage.last)):
        for user, group, sums in page:
            key = None if wanted.by == "group" else user, None if wanted.by == "user" else group
            totals[key] = list(map(operator.add, totals[key], sums)) if key in totals else sums

    async def rows() -> AsyncIterator[object]:
        for (user, group), (jobs, runs, succeeded, wall_s, slot_s, cpu_s) in sorted(totals.items()):
            yield UsageTotals(
                user=user,
                group=group,
                jobs=int(jobs),
                runs=int(runs),
                failed_runs=int(runs - succeeded),
                wall_s=round(wall_s, 3),
                slot_s=round(slot_s, 3),
                cpu_s=round(cpu_s, 3),
            )

    return await json_lines(request, rows())


async def get_records(engine: Engine, request: web.Request) -> web.StreamResponse:
    wanted, usage, caller = query_of(request, RunsWanted), engine.spool.usage, caller_in(engine, request)
    await engine.commit()
    cluster, last = await engine.read(usage.cluster_id), await engine.read(usage.last)

    async def records() -> AsyncIterator[object]:
        async for runs in pages(engine, usage.runs, wanted, last):
            for record in await asyncio.to_thread(_seen_by, caller, cluster, runs):
                yield record

    return await json_lines(request, records())


def _seen_by(caller: Caller, cluster: str, runs: Runs) -> list[UsageRecord]:
    seen: dict[int, Submission] = {}
    records = []
    for _, job, past in runs.decoded():
        if job.id not in seen:
            seen[job.id] = caller.view_of(Job(job, Progress(NO_TASKS))).submission
        records.append(usage_record(cluster, seen[job.id], past))
    return records
