"""Jobs' ads, and the server's version."""

import time
from collections.abc import Iterator

from gridherd.classad import OverLimit
from gridherd.core.condor.ads import ad_of
from gridherd.core.state import LiveJob
from gridherd.dialects.htcondor.reports.version import versions
from gridherd.dialects.soap.ads import Item, items_of
from gridherd.dialects.soap.writing import Reply
from gridherd.master.commands.condor_listing import in_slices
from gridherd.master.remote.operations import constraint_of
from gridherd.master.soap.call import Call, Handle
from gridherd.model.api.problems import Problem


async def get_version_string(call: Call) -> Reply:
    return Reply(versions().splitlines()[0])


async def get_platform_string(call: Call) -> Reply:
    return Reply(versions().splitlines()[1])


async def get_job_ad(call: Call, transaction: Handle | None, cluster_id: int, job_id: int) -> Reply:
    async with call.maybe_within(transaction):
        ad = _seen(call, *call.queued_task(cluster_id, job_id))
    await call.engine.commit()
    return Reply(ad)


async def get_job_ads(call: Call, transaction: Handle | None, constraint: str | None) -> Reply:
    """All are chosen before any is written, as the status comes first."""
    async with call.maybe_within(transaction):
        wanted, state = constraint_of((constraint or "").strip() or None, "constraint"), call.engine.state
        queue = ((job, job.queued) for job in state.queue())
        try:
            chosen = [(job.id, part) async for job, part in in_slices(call, queue, wanted, time.time(), None)]
        except OverLimit as error:
            raise Problem(422, "too_costly", error) from None

    def ads() -> Iterator[list[Item]]:
        for id, tasks in chosen:
            job = state.queued(id)
            for task in job.tasks.each(tasks) if job else ():
                if job and (task in job.progress.unfinished or task in job.kept):
                    yield _seen(call, job, task)

    return Reply(ads())


def _seen(call: Call, job: LiveJob, task: int) -> list[Item]:
    return items_of(call.access.view_of_ad(ad_of(job, task)).items(), time.time())
