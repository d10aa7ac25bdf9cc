"""Transactions, and the jobs that are made in them."""

import secrets
import time
from typing import Any

from gridherd.dialects.soap import ads
from gridherd.dialects.soap.ads import Item
from gridherd.dialects.soap.writing import Reply
from gridherd.master.soap.call import Call, Handle
from gridherd.master.soap.control import say_changed
from gridherd.master.soap.plans import Plan
from gridherd.model.api.operations import JobAds
from gridherd.model.api.problems import Problem

SentAd = list[dict[str, Any]] | None


async def begin_transaction(call: Call, duration: int) -> Reply:
    while True:
        id = call.id_of(number := secrets.randbelow(2**31 - 1) + 1)
        # With the id of an earlier one, its commit would be taken for a repetition.
        if not await call.transactions.receipt(call.access, id) and id not in call.plans:
            break
    transaction = call.transactions.begin(call.access, max(duration, 1), id)
    call.plans[id] = Plan(call.transactions, transaction)
    transaction.when_over.append(lambda _: call.plans.__delitem__(id))
    return Reply((number, int(transaction.timeout)))


async def extend_transaction(call: Call, transaction: Handle, duration: int) -> Reply:
    extended = await call.transactions.extend(call.access, call.id_of(transaction["id"]), max(duration, 1))
    return Reply((transaction["id"], int(extended.timeout)))


async def commit_transaction(call: Call, transaction: Handle) -> Reply:
    try:
        async with call.within(transaction) as plan:
            await plan.hand_over(call.access)
    except Problem as problem:
        # It may have been committed before.
        if problem.code != "unknown_transaction":
            raise
    result = await call.transactions.commit(call.access, call.id_of(transaction["id"]))
    submitted = (f"{job.tasks} job(s) submitted to cluster {job.id}" for job in result.submitted)
    return Reply(message="\n".join([*submitted, *map(say_changed, result.changes)]))


async def abort_transaction(call: Call, transaction: Handle) -> Reply:
    await call.transactions.abort(call.access, call.id_of(transaction["id"]))
    return Reply()


async def new_cluster(call: Call, transaction: Handle) -> Reply:
    async with call.within(transaction) as plan:
        (id,) = await call.transactions.take_ids(call.access, 1)
        plan.add_cluster(id)
        return Reply(id)


async def new_job(call: Call, transaction: Handle, cluster_id: int) -> Reply:
    async with call.within(transaction) as plan:
        return Reply(plan.add_proc(cluster_id))


async def submit(call: Call, transaction: Handle, cluster_id: int, job_id: int, job_ad: SentAd) -> Reply:
    async with call.within(transaction) as plan:
        cluster, items = plan.cluster_with(cluster_id, job_id), _items(job_ad)
        if cluster.procs[job_id] is not None:
            raise Problem(409, "already_exists", f"job {cluster_id}.{job_id} has been submitted already")
        attributes = ads.attributes_of(items)
        # So that a fault in the ad is told now, and not at the commit.
        await call.transactions.drafted(call.access, JobAds(attributes=attributes), cluster_id)
        plan.submit(cluster, job_id, attributes)
        return Reply([], _say_owner(call, ads.text_of(items, "Owner")))


async def create_job_template(
    call: Call,
    cluster_id: int,
    job_id: int,
    owner: str | None,
    type: str,
    cmd: str | None,
    args: str | None,
    requirements: str | None,
) -> Reply:
    if not cmd:
        raise Problem(422, "no_command", "a job needs a cmd")
    given: dict[str, int | str] = {"ClusterId": cluster_id, "ProcId": job_id, "Cmd": cmd}
    given["Owner"] = call.access.identity.user
    return Reply(
        ads.template(given, type, args or "", requirements or "", time.time()), _say_owner(call, owner)
    )


async def discover_job_requirements(call: Call, job_ad: SentAd) -> Reply:
    return Reply(ads.input_files(_items(job_ad)))


def _items(ad: SentAd) -> list[Item]:
    return [Item(**item) for item in ad or ()]


def _say_owner(call: Call, claimed: str | None) -> str:
    user = call.access.identity.user
    return (
        f"the job's Owner is its submitter, {user}, and not {claimed}" if claimed and claimed != user else ""
    )
