"""Suspension by queues: those that a person has suspended, and those that give way to their superiors.

It is worked out anew for each host whose use has changed, so nothing but the attempts is stored.
"""

from collections import Counter

from gridherd.core import moving
from gridherd.core.state import Host, State
from gridherd.model.attempts import AttemptId, Suspender
from gridherd.model.settings import Suspended
from gridherd.model.subordination import Subordination, parse_subordination


def settle_suspensions(state: State, now: float) -> None:
    if not state.unsettled_hosts:
        return
    hosts = [state.hosts[name] for name in state.unsettled_hosts]
    state.unsettled_hosts.clear()
    affected: set[AttemptId] = set()
    for host in hosts:
        _judge(state, host)
        affected.update(host.stopped)
        affected.update(id for id in host.shares if (found := state.attempt(id)) and found.suspended_by)
    for attempt in filter(None, map(state.attempt, sorted(affected))):
        # A parallel job stops as a whole.
        causes = (state.hosts[share.host].stopped.get(attempt.id) for share in attempt.grant.shares)
        cause, was_stopped = next(filter(None, causes), None), Suspender.QUEUE in attempt.suspended_by
        if cause and not was_stopped:
            moving.suspend(state, attempt, Suspender.QUEUE, cause, now)
        elif was_stopped and not cause:
            moving.resume(state, attempt, Suspender.QUEUE, "its queue", now)


def _judge(state: State, host: Host) -> None:
    catalog, name = state.scheduler.catalog, host.facts.name
    used: Counter[str] = Counter()
    for share in host.shares.values():
        used[share.queue] += share.slots
    closed: dict[str, str] = {}
    superiors: dict[str, str] = {}
    host.stopped = {}
    for instance in (catalog.instances[number] for number in catalog.on_host.get(name, ())):
        rule, cause = parse_subordination(instance.values.subordinate_list), f"the use of {instance.name}"
        if rule.slots is None:
            for below in rule.subordinates:
                if used[instance.queue] >= (below.threshold or instance.slots) > 0:
                    superiors[below.queue] = cause
                    closed[below.queue] = f"suspended, as a subordinate of {instance.queue}"
        elif (
            excess := used[instance.queue] + sum(used[s.queue] for s in rule.subordinates) - rule.slots
        ) >= 0:
            full = f"the {rule.slots} slots that it shares with {instance.queue} are in use"
            closed |= {below.queue: full for below in rule.subordinates}
            host.stopped |= dict.fromkeys(_giving_way(state, host, rule, excess), cause)
    suspended = state.settings.all(Suspended)
    for id, share in host.shares.items() if suspended or superiors else ():
        if share.instance in suspended:
            host.stopped[id] = f"the suspension of {share.instance}"
        elif share.queue in superiors:
            host.stopped[id] = superiors[share.queue]
    host.subordinated = set(superiors)
    state.scheduler.set_giving_way(name, closed)


def _giving_way(state: State, host: Host, rule: Subordination, excess: int) -> list[AttemptId]:
    """The first attempts in the subordinate queues that together have so many slots."""
    ranked = sorted(
        (below.order, state.bookings[id].started_at * (-1 if below.longest_first else 1), id)
        for below in rule.subordinates
        for id, share in host.shares.items()
        if share.queue == below.queue
    )
    chosen = []
    while excess > 0 and ranked:
        chosen.append(id := ranked.pop()[2])
        excess -= host.shares[id].slots
    return chosen
