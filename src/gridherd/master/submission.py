"""Accepting a job: the questions to the spool that come before the core decides."""

import time
from collections.abc import Iterable
from dataclasses import replace

from gridherd.core.admission import Submit, on_submit
from gridherd.core.queue_quota import check_room, size_of
from gridherd.master.engine import Engine
from gridherd.model.jobs import Job
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import After, Dependency, Identity


async def find_submitted(engine: Engine, owner: Identity, request_key: str) -> Job | None:
    """The job that an earlier try of this request made."""
    if id := engine.state.jobs_by_request.get((owner.uid, request_key)):
        return engine.state.jobs[id]
    return await engine.read(engine.spool.job_by_request, owner.uid, request_key)


async def submit(engine: Engine, event: Submit) -> Job:
    """Return the job once it is committed."""
    spool, key, size = engine.spool, (event.owner.uid, event.request_key), size_of(event.spec)
    job: Job | None = engine.state.jobs.get(engine.state.jobs_by_request.get(key, 0))
    if job is None:
        # In one call, as each waits for the commit that is under way.
        job, has_room = await engine.read(
            lambda: (spool.job_by_request(*key), spool.ballast.has_room_for(size))
        )
    if job is None:
        if not has_room:
            raise Refused(Refusal.NO_ROOM, engine.spool.path)
        finished = await finished_predecessors(engine, event.spec.dependencies, event.owner)
        # Another try of this request may have come and gone since the spool was asked.
        job = await engine.job(dropped[key]) if key in (dropped := engine.state.dropped_requests) else None
        if job is None:
            check_room(engine.state, engine.tenancy, event.owner.user, 1, size)
            job = on_submit(engine.state, replace(event, finished=finished), time.time())
    await engine.commit()
    return job


async def finished_predecessors(
    engine: Engine, dependencies: Iterable[Dependency], owner: Identity
) -> dict[str, list[Job]]:
    """For `-hold_jid_ok`. A name means the unfinished jobs that have it, or else the latest."""
    references = [wanted.reference for wanted in dependencies if wanted.after is After.SUCCESS]
    if not references:
        return {}
    # Held on to, because any of them may finish and leave memory while the spool is asked.
    found: dict[str, list[Job]] = {name: list(engine.state.find(name, owner.user)) for name in references}
    await engine.commit()
    for reference, jobs in found.items():
        names = {job.spec.name for job in jobs}
        stored = await engine.read(engine.spool.latest_jobs, reference, owner.user)
        jobs += [job for job in stored if job.spec.name not in names and not job.progress.unfinished]
    return found
