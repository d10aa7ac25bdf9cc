"""Parts: the processes that a running parallel job starts on its own hosts, with `qrsh -inherit`.

To a host a part is an attempt like any other, so it runs once and outlives the daemons. It holds nothing
of its own: its whole keeps the slots until the last part is dead, and takes over what the parts used.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from gridherd.core.state import State
from gridherd.model.attempts import NOT_SENT, Attempt, Grant, Limits, Part, Result, Share, Wishes
from gridherd.model.hosts import Kill, Steer
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.resources import LIMITS_BY_SLOT, MEMORY
from gridherd.model.spec import JobSpec
from gridherd.scheduler.matching import added_at


def on_start_part(state: State, job: int, task: int, host: str, part: Part, now: float) -> Attempt:
    if (whole := state.jobs[job].running.get(task) if job in state.jobs else None) is None:
        raise Refused(Refusal.PART, "the job is not running")
    if whole.grant.routing:
        raise Refused(Refusal.PART, f"the job runs in route {whole.host}, whose hosts have no execd")
    there = state.hosts[host].running if host in state.hosts else ()
    siblings = [state.jobs[job].parts[id] for id in there if id.part and id.whole == whole.id]
    if known := next((s for s in siblings if s.part and s.part.request_key == part.request_key), None):
        return known
    # The nodes of the parallel universe only keep their slots for what the first one starts.
    share = _share_with_room(whole, host, sum(not each.proc for each in siblings))
    # An execd that only restarts gets the launch when it is back.
    if (target := state.hosts[host]).silent:
        raise Refused(Refusal.PART, f'host "{host}" cannot be reached, as {target.why_closed}')
    attempt = _start(state, whole, share, part, now)
    if whole.wishes.suspended:
        follow_suspension(state, whole)
    return attempt


def start_nodes(state: State, whole: Attempt, shares: list[Share], now: float) -> None:
    """The nodes after the first of a parallel-universe job. A node's number is that of its part."""
    job, catalog = state.jobs[whole.id.job], state.scheduler.catalog
    part = Part(JobSpec(job.spec.name, job.spec.command), "node")
    for share in shares:
        machine = added_at(catalog, catalog.instances[catalog.index[share.queue, share.host]])
        _start(state, job.running[whole.id.task], share, part, now, machine)


def _start(
    state: State, whole: Attempt, share: Share, part: Part, now: float, machine: dict[str, str] | None = None
) -> Attempt:
    """Only a node has a `machine`, and runs what the ad says."""
    state.store(whole := replace(whole, parts_started=whole.parts_started + 1))
    attempt = Attempt(
        whole.id._replace(part=whole.parts_started),
        _grant_on(whole.grant, share),
        state.hosts[share.host].boot or NOT_SENT,
        now,
        whole.restarts,
        classic_restarted=whole.classic_restarted,
        legacy=whole.legacy,
        part=part,
        proc=None if machine is None else whole.proc,
        machine=machine or {},
    )
    enter(state, attempt)
    state.changes.running[attempt.id] = attempt
    state.send_launch(attempt)
    return attempt


def parts_of(state: State, whole: Attempt) -> list[Attempt]:
    return list(each_part(state, whole))


def each_part(state: State, whole: Attempt) -> Iterator[Attempt]:
    """A task's parts are all of its running attempt. None may come or go meanwhile."""
    parts = state.jobs[whole.id.job].parts.values() if whole.parts_started else ()
    return (part for part in parts if part.id.task == whole.id.task)


def enter(state: State, part: Attempt) -> None:
    state.jobs[part.id.job].parts[part.id] = part
    state.hosts[part.host].running.add(part.id)


def leave(state: State, part: Attempt, result: Result) -> Attempt:
    """Return its whole."""
    job = state.jobs[part.id.job]
    del job.parts[part.id]
    if not part.deleted_by:
        job.ended_parts[part.id] = result.outcome
    state.hosts[part.host].running.remove(part.id)
    state.changes.running[part.id] = None
    whole = job.running[part.id.task]
    state.store(whole := replace(whole, parts_usage=whole.parts_usage.beside(result.usage)))
    return whole


def kill(state: State, part: Attempt, by: str, *, at_once: bool = False) -> None:
    if at_once or not part.deleted_by:
        state.store(replace(part, deleted_by=by))
        state.instruct(part.host, Kill(part.id, at_once))


def kill_outlasting(state: State, whole: Attempt, by: str) -> None:
    """Nodes that were allowed to outlast the first are all that is left to stop."""
    for part in parts_of(state, whole) if whole.result else ():
        kill(state, part, by)


def follow_suspension(state: State, whole: Attempt) -> None:
    wishes = Wishes(suspended=whole.wishes.suspended)
    for part in parts_of(state, whole):
        if part.wishes != wishes:
            state.store(replace(part, wishes=wishes))
            state.instruct(part.host, Steer(part.id, wishes))


def _share_with_room(whole: Attempt, host: str, running: int) -> Share:
    pe, shares = whole.grant.parallel, whole.grant.shares
    if pe is None:
        raise Refused(Refusal.PART, "it is no parallel job")
    if not pe.controls_hosts:
        raise Refused(Refusal.PART, f'its parallel environment "{pe.name}" has control_slaves FALSE')
    if whole.is_leaving and not whole.wishes.evict:
        raise Refused(Refusal.PART, "the job is ending")
    if (share := next((share for share in shares if share.host == host), None)) is None:
        raise Refused(Refusal.PART, f'it has no slots on host "{host}"')
    if running + (pe.script_takes_slot and share is shares[0]) >= share.slots:
        raise Refused(Refusal.PART, f'its {share.slots} slots on host "{host}" are all in use')
    return share


def _grant_on(grant: Grant, share: Share) -> Grant:
    """Time limits and procedures stay with the whole. Limits by the slot follow this host's slots."""
    limits, scale = grant.limits, share.slots / grant.shares[0].slots
    by_slot = all(amount.per_slot for amount in grant.amounts if amount.resource == MEMORY)
    own = Limits(
        memory=limits.memory and limits.memory * (scale if by_slot else 1),
        memory_name=limits.memory_name,
        of_processes={
            name: n * (scale if name in LIMITS_BY_SLOT else 1) for name, n in limits.of_processes.items()
        },
        niceness=limits.niceness,
    )
    pe = grant.parallel and replace(grant.parallel, start=None, stop=None)
    return Grant((share,), own, grant.leased, parallel=pe, tmp=grant.tmp)
