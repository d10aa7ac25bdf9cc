"""The route for DAGs' managers. They expand submit files themselves, and many nodes share a commit."""

import asyncio
import time

from aiohttp import web
from msgspec.structs import replace

from gridherd.core import jobs
from gridherd.core.condor import procs, queue_control
from gridherd.core.condor.ads import ad_of
from gridherd.core.grid_users import acting_for
from gridherd.core.state import LiveJob, State
from gridherd.master.access.identity import Caller, caller_in
from gridherd.master.bodies import record_in
from gridherd.master.clusters import reserve_id, submit_cluster
from gridherd.master.engine import Engine
from gridherd.master.submission import find_submitted
from gridherd.master.turns import in_turn
from gridherd.model.codec import encode
from gridherd.model.condor.dags import EXIT_CODE, DagJob, DagReply, DagRequest, Offer, Receipt
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import Identity
from gridherd.spool.database import CommitFailed
from gridherd.wire import frames


async def serve_dag(engine: Engine, request: web.Request) -> web.Response:
    wanted = await record_in(request, DagRequest)
    try:
        reply = await _answer(engine, wanted, caller_in(engine, request))
        await engine.commit()
    except CommitFailed as failure:
        return web.Response(body=frames.frame(frames.STDERR, frames.to_bytes(str(failure))))
    return web.Response(body=frames.frame(frames.STDOUT, encode(reply).encode()))


async def _answer(engine: Engine, wanted: DagRequest, access: Caller) -> DagReply:
    state, caller, now = engine.state, access.identity, time.time()
    if (job := _own_cluster(state, wanted.job, caller)) is None:
        return DagReply(None)
    if edits := {name.lower(): (name, str(value)) for name, value in wanted.attributes.items()}:
        # Unlike `condor_qedit`, this is no part of the job's story.
        procs.change(state, job, job.queued, lambda ad: replace(ad.proc, edits=ad.proc.edits | edits))
        jobs.settle(state, now)
    for cluster, reason in wanted.removals:
        if node := _own_cluster(state, cluster, caller):
            queue_control.on_remove(state, node, node.progress.unfinished, reason, caller, now)
    described = _described(job, now)
    access = access._replace(identity=acting_for(job, caller))
    receipts = await asyncio.gather(*(in_turn(_take(engine, offer, access)) for offer in wanted.offers))
    return DagReply(described, receipts)


def _own_cluster(state: State, id: int, caller: Identity) -> LiveJob | None:
    job = state.jobs.get(id)
    return job if job and job.spec.ads and job.owner.uid == caller.uid else None


def _described(job: LiveJob, now: float) -> DagJob:
    ad = ad_of(job, 1)
    name, batch = ad.string("JobBatchName", now) or "", ad.string("JobBatchId", now) or f"{job.id}.0"
    code = ad.value(EXIT_CODE, now)
    exit_code = code if isinstance(code, int) else None
    return DagJob(job.id, job.submission.submitted_at, job.owner.user, name, batch, ARCHITECTURE, exit_code)


async def _take(engine: Engine, offer: Offer, access: Caller) -> Receipt:
    caller = access.identity
    if (job := await find_submitted(engine, caller, offer.key)) is None:
        # A master that has restarted since may have given the number to another job.
        if (cluster := reserve_id(engine, caller, offer.key)) != offer.cluster or offer.ads is None:
            return Receipt(cluster)
        if not access.may_submit:
            return Receipt(cluster, refusal=f'"{caller.user}" cannot run jobs, as {access.barred}')
        # The local universe runs there, so the request's word is not enough.
        origin = replace(offer.origin, host=access.submit_host) if access.in_system_cluster else offer.origin
        try:
            job = await submit_cluster(engine, cluster, offer.ads, caller, origin, offer.key)
        except Refused as refused:
            if refused.refusal is Refusal.NO_ROOM:
                raise CommitFailed(str(refused)) from None
            return Receipt(cluster, refusal=str(refused))
    return Receipt(job.id, len(job.tasks))
