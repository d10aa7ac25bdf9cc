"""Holding the history to `history_days`."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

from gridherd.core.state import State
from gridherd.master.engine import Engine
from gridherd.model.jobs import Submission
from gridherd.spool.database import CommitFailed
from gridherd.spool.retention import prune
from gridherd.wire.home import Home

INTERVAL = 3600.0
# It leaves most of the spool's time to others.
PAUSE = 0.01

log = logging.getLogger(__name__)


async def keep_pruning(engine: Engine, home: Home) -> None:
    while True:
        if days := engine.state.settings.cluster.history_days:
            try:
                await _sweep(engine, home, days)
            except CommitFailed as failure:
                log.warning("the history is not pruned: %s", failure)
        with suppress(TimeoutError):
            async with asyncio.timeout(INTERVAL if days else None):
                while engine.state.settings.cluster.history_days == days:
                    await engine.reconfigured.wait()


def needed_by(state: State) -> Callable[[Submission], bool]:
    """What unfinished jobs wait for, and what they have submitted: a DAG finds its nodes by their keys."""
    unfinished = set(state.jobs)
    awaited = {
        id for job in state.jobs.values() for ids in job.submission.predecessors.values() for id in ids
    }
    return lambda job: job.id in awaited or not unfinished.isdisjoint(job.ancestors)


async def _sweep(engine: Engine, home: Home, days: int) -> None:
    after: int | None = 0
    await engine.commit()
    count, is_needed, ended_before = 0, needed_by(engine.state), time.time() - days * 86400
    while after is not None and engine.state.settings.cluster.history_days == days:
        jobs, after = await engine.read(prune, engine.spool, after, ended_before, is_needed)
        if jobs:
            await asyncio.to_thread(_remove_sent, home, jobs)
        count += len(jobs)
        await asyncio.sleep(PAUSE)
    if count:
        log.info("forgot %d jobs that ended over %d days ago", count, days)


def _remove_sent(home: Home, jobs: list[int]) -> None:
    for path in map(home.sent, jobs):
        with suppress(OSError):
            os.unlink(path)
            os.rmdir(os.path.dirname(path))
