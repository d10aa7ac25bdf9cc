"""Holding, releasing and removing, at once or at a transaction's commit."""

from gridherd.dialects.soap.writing import Reply
from gridherd.master.remote import operations
from gridherd.master.soap.call import Call, Handle
from gridherd.master.soap.plans import Plan
from gridherd.model.api.operations import AnyControl, Changed, EditJobs, HoldJobs, ReleaseJobs, RemoveJobs
from gridherd.model.api.problems import Problem

LONGEST_REASON = 1000
OBSTACLES_TOLD = 10


async def hold_job(
    call: Call, transaction: Handle | None, cluster_id: int, job_id: int, reason: str | None, **flags: bool
) -> Reply:
    _refuse(flags)
    control = HoldJobs(ids=[f"{cluster_id}.{job_id}"], reason=_checked(reason))
    return await _of_job(call, transaction, cluster_id, job_id, control)


async def release_job(
    call: Call, transaction: Handle | None, cluster_id: int, job_id: int, reason: str | None, **flags: bool
) -> Reply:
    _refuse(flags)
    control = ReleaseJobs(ids=[f"{cluster_id}.{job_id}"], reason=_checked(reason))
    return await _of_job(call, transaction, cluster_id, job_id, control)


async def remove_job(
    call: Call,
    transaction: Handle | None,
    cluster_id: int,
    job_id: int,
    reason: str | None,
    force_removal: bool,
) -> Reply:
    control = RemoveJobs(ids=[f"{cluster_id}.{job_id}"], reason=_checked(reason), force=force_removal)
    return await _of_job(call, transaction, cluster_id, job_id, control)


async def close_spool(call: Call, transaction: Handle | None, cluster_id: int, job_id: int) -> Reply:
    control = EditJobs(ids=[f"{cluster_id}.{job_id}"], attributes=operations.FETCHED)
    return await _of_job(call, transaction, cluster_id, job_id, control)


async def remove_cluster(
    call: Call, transaction: Handle | None, cluster_id: int, reason: str | None
) -> Reply:
    async with call.maybe_within(transaction) as plan:
        if plan and cluster_id in plan.clusters:
            plan.drop(cluster_id)
            return Reply()
        call.queued_cluster(cluster_id)
        return await _carry_out(call, plan, RemoveJobs(ids=[cluster_id], reason=_checked(reason)))


async def hold_jobs(call: Call, transaction: Handle | None, constraint: str, reason: str | None) -> Reply:
    async with call.maybe_within(transaction) as plan:
        return await _carry_out(call, plan, HoldJobs(constraint=constraint, reason=_checked(reason)))


async def release_jobs(call: Call, transaction: Handle | None, constraint: str, reason: str | None) -> Reply:
    async with call.maybe_within(transaction) as plan:
        return await _carry_out(call, plan, ReleaseJobs(constraint=constraint, reason=_checked(reason)))


async def remove_jobs(
    call: Call, transaction: Handle | None, constraint: str, reason: str | None, force_removal: bool | None
) -> Reply:
    control = RemoveJobs(constraint=constraint, reason=_checked(reason), force=bool(force_removal))
    async with call.maybe_within(transaction) as plan:
        return await _carry_out(call, plan, control)


async def request_reschedule(call: Call) -> Reply:
    call.engine.wake()
    return Reply()


def say_changed(changed: Changed) -> str:
    told = [f"{changed.count} job(s) changed"]
    for left in changed.unchanged[:OBSTACLES_TOLD]:
        label = f"{left.job}" if left.first is None else f"{left.job}.{left.first}"
        told.append(f"job {label}{'' if left.last == left.first else f'-{left.last}'}: {left.reason}")
    return "; ".join(told + ["..."] * (len(changed.unchanged) > OBSTACLES_TOLD))


async def _of_job(call: Call, transaction: Handle | None, id: int, proc: int, control: AnyControl) -> Reply:
    async with call.maybe_within(transaction) as plan:
        if not (plan and id in plan.clusters):
            call.queued_task(id, proc)
        elif plan.cluster_with(id, proc).procs[proc] is None:
            raise Problem(409, "incomplete", f"job {id}.{proc} has been made but not submitted")
        return await _carry_out(call, plan, control)


async def _carry_out(call: Call, plan: Plan | None, control: AnyControl) -> Reply:
    if plan:
        # So that a fault in it is told now, and not at the commit.
        operations.order_of(call.access, control)
        plan.add_control(control)
        return Reply()
    changed = await operations.control_now(call.engine, call.access, control)
    if control.ids and not changed.count:
        raise Problem(409, "conflict", say_changed(changed))
    return Reply(changed.count, say_changed(changed))


def _refuse(flags: dict[str, bool]) -> None:
    if wanted := [name.replace("_", "-") for name, is_set in flags.items() if is_set]:
        raise Problem(422, "bad_value", f"{wanted[0]} is not supported, and must be false")


def _checked(reason: str | None) -> str:
    if len(reason or "") > LONGEST_REASON:
        raise Problem(422, "bad_value", f"a reason may have {LONGEST_REASON:,} characters")
    return reason or ""
