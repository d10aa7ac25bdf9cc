"""Hosts that fall silent.

A host sends heartbeats. After `max_unheard` without one it gets no work. If `reschedule_unknown` is
set, the answer to each heartbeat is a lease of that length, counted from when the host *sent* it.
The host's shepherds kill their rerunnable jobs when the lease runs out. The master counts from when
it *heard* the heartbeat, which is later, and only then lets those tasks start elsewhere.

`uptime` is a clock that never steps and goes on while the machine sleeps. No two hosts' clocks are compared.
"""

import math

from gridherd.core import endings, jobs
from gridherd.core.state import Host, State
from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.hosts import Heartbeat, Kill, KnownHost, LeaseTerms
from gridherd.model.quantities import parse_duration, say_duration

MAX_CLOCK_DRIFT = 0.01
# A shepherd looks at its lease at least once a second, and then needs a moment to kill.
KILL_MARGIN = 3.0
# So many heartbeats fit into the time after which silence counts.
BEATS = 4


def terms_of(state: State) -> tuple[float, float]:
    """The seconds between heartbeats, and the lease's length or 0."""
    setting = state.settings.cluster
    lease = parse_duration(setting.reschedule_unknown)
    patience = min(parse_duration(setting.max_unheard), lease or math.inf)
    return min(parse_duration(setting.load_report_time), patience / BEATS), lease


def on_heartbeat(state: State, name: str, beat: Heartbeat, uptime: float) -> LeaseTerms:
    host = state.hosts[name]
    host.heard_at = uptime
    if host.silent:
        host.silent = False
        state.note_host(host)
    if host.facts.engine:
        # A route's jobs run on, whatever becomes of the route, so it gets no lease.
        return LeaseTerms(beat.sent_at, terms_of(state)[0], 0)
    host.load = beat.load
    terms = LeaseTerms(beat.sent_at, *terms_of(state))
    # Once other terms are on their way, nobody knows which the host keeps to, even if the old ones return.
    confirmed = terms.lease if terms.lease == (host.lease if beat.lease is None else beat.lease) else 0
    if confirmed != host.lease:
        host.lease = confirmed
        state.changes.hosts.append(KnownHost(host.facts, host.lease))
    return terms


def on_watch(state: State, now: float, uptime: float) -> float:
    """Deal with the hosts that have been silent for too long. Return the uptime at which to look again."""
    patience, (_, lease) = parse_duration(state.settings.cluster.max_unheard), terms_of(state)
    look_again = math.inf
    for host in state.hosts.values():
        # Renewals are not stored, so the master before this one may have granted one at its last moment.
        host.heard_at = heard_at = uptime if host.heard_at is None else host.heard_at
        # A host that has not confirmed these terms may hold a longer lease, or none.
        expiry = (
            heard_at + lease * (1 + MAX_CLOCK_DRIFT) + KILL_MARGIN if 0 < lease == host.lease else math.inf
        )
        if uptime >= min(heard_at + patience, expiry) and not host.silent:
            host.silent = True
            state.note_host(host)
            _forget_killed_parts(state, host, now)
        if uptime >= expiry:
            _give_up_on(state, host, lease, now)
        look_again = min([look_again, *(time for time in (heard_at + patience, expiry) if time > uptime)])
    jobs.settle(state, now)
    return look_again


def _forget_killed_parts(state: State, host: Host, now: float) -> None:
    """Their jobs would keep the slots of all their other hosts. The host kills them when it is back."""
    for id in sorted(host.running):
        if (attempt := state.attempt(id)) and attempt.part and attempt.deleted_by:
            state.instruct(attempt.host, Kill(id, at_once=True))
            endings.end(state, attempt, Result(Outcome(Cause.LOST)), now)


def _give_up_on(state: State, host: Host, lease: float, now: float) -> None:
    outcome = Outcome(Cause.LEASE_EXPIRED, detail=f"{host.facts.name} was silent for {say_duration(lease)}")
    for id in sorted(host.running):
        if (attempt := state.attempt(id)) and attempt.grant.leased:
            state.instruct(attempt.host, Kill(id, at_once=True))
            endings.end(state, attempt, Result(outcome), now)
