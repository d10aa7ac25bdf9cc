"""`condor_submit -spool`: copying a cluster's inputs into the cluster's directory, and then releasing it.

All that is needed to go on is in the queue, so a master that starts finishes what the last one began.
"""

import asyncio
import time

from gridherd.classad import quote
from gridherd.core.condor import queue_control
from gridherd.core.condor.ads import ad_of
from gridherd.core.state import LiveJob
from gridherd.dialects.htcondor.files import ProcFiles
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.master.deputies.summoning import Unavailable
from gridherd.master.engine import Engine
from gridherd.master.remote import quota
from gridherd.model.api.problems import Problem
from gridherd.model.condor.procs import UNTOUCHED, HoldCode
from gridherd.model.tasks import TaskSet
from gridherd.spool.database import CommitFailed
from gridherd.spool.ended import EndedTasks, Named

_FAILED = "Failed to spool job files: "


def resume_spooling(engine: Engine) -> None:
    for job in engine.state.jobs.values():
        if job.spec.ads and job.spec.ads.has("holdreasoncode") and _awaiting(job):
            _start(engine, job.id)


async def spool_inputs(engine: Engine, id: int) -> str | None:
    """Return why it failed, in which case the cluster is removed. It goes on if the caller goes away."""
    await asyncio.shield(_start(engine, id))
    # From the records, as it may have failed under an earlier master.
    if job := engine.state.queued(id):
        procs = list(job.procs.values())
    else:
        ended = EndedTasks(engine.spool, Named([id]), lambda job, task: True, forwards=False)
        procs = [ad.proc for ad in await engine.read(ended.read, 1) or ()]
    reasons = (proc.remove_reason or "" for proc in procs)
    return next((reason.removeprefix(_FAILED) for reason in reasons if reason.startswith(_FAILED)), None)


def _start(engine: Engine, id: int) -> asyncio.Task[str | None]:
    if id not in engine.spooling:
        engine.spooling[id] = asyncio.create_task(_spool_durably(engine, id))
        engine.spooling[id].add_done_callback(lambda _: engine.spooling.pop(id))
    return engine.spooling[id]


async def _spool_durably(engine: Engine, id: int) -> str | None:
    while True:
        try:
            trouble = await _spool(engine, id)
            await engine.commit()
            if (job := engine.state.jobs.get(id)) is None or not _awaiting(job):
                return trouble
        except Unavailable as why:
            if job := engine.state.jobs.get(id):
                engine.note_delay(id, job.queued, f"the spooling of its files waits: {why}")
        except CommitFailed:
            pass
        await asyncio.sleep(1)


async def _spool(engine: Engine, id: int) -> str | None:
    job = engine.state.jobs.get(id)
    trouble = await _over_quota(engine, job) if job else None
    for task in _awaiting(job) if job and not trouble else ():
        if trouble := await _spool_proc(engine, id, task):
            break
    if (job := engine.state.jobs.get(id)) is None:
        return trouble
    state, now = engine.state, time.time()
    if trouble:
        queue_control.on_remove(state, job, job.queued, _FAILED + trouble, job.owner, now)
    else:
        ready = TaskSet.of_each(task for task in _awaiting(job) if _files_of(job, task).is_spooled)
        queue_control.on_release(state, job, ready, "Data files spooled", job.owner, now)
    return trouble


async def _over_quota(engine: Engine, job: LiveJob) -> str | None:
    """By the sizes that were found at submission. Each proc gets copies of its own."""
    ads = (ad_of(job, task) for task in _awaiting(job) if not engine.stores.has(job.id, task))
    try:
        if wanted := sum(int(ad.number("DiskUsage_RAW", time.time()) or 0) for ad in ads):
            await quota.check(engine, job.owner, wanted * 1024)
    except Problem as problem:
        if problem.code == "files_unavailable":
            raise Unavailable(str(problem)) from None
        return str(problem)
    return None


async def _spool_proc(engine: Engine, id: int, task: int) -> str | None:
    job = engine.state.jobs.get(id)
    if job is None or not _awaits(job, task) or (files := _files_of(job, task)).is_spooled:
        return None
    store, began = engine.stores.use(job.owner, id, task), time.time()
    here = engine.deputies.at_master(job.owner)
    failure = await engine.courier.copy(engine.deputies.at_origin(job), here, files.spooling(store))
    if (job := engine.state.jobs.get(id)) is None or task not in job.queued:
        await engine.commit()
        engine.stores.remove(here, [store])
    elif failure:
        return failure.text
    elif _awaits(job, task):
        edits = {
            name: "undefined" if text is None else quote(text)
            for name, text in files.once_spooled(store).items()
        }
        edits |= {"StageInStart": str(int(began)), "StageInFinish": str(int(now := time.time()))}
        queue_control.on_edit(engine.state, job, job.tasks.only(task), edits, job.owner, now)
    return None


def _files_of(job: LiveJob, task: int) -> ProcFiles:
    return ProcFiles(LaunchedAd(ad_of(job, task), time.time()))


def _awaits(job: LiveJob, task: int) -> bool:
    hold = job.procs.get(task, UNTOUCHED).hold
    return hold is not None and hold.code is HoldCode.SPOOLING_INPUT


def _awaiting(job: LiveJob) -> list[int]:
    return sorted(task for task in job.procs if _awaits(job, task))
