"""Hosts coming and going."""

from msgspec.structs import replace

from gridherd.core import configuring, endings, jobs
from gridherd.core.state import Host, State
from gridherd.model.attempts import NOT_SENT, Attempt, AttemptId, Cause, Outcome, Result
from gridherd.model.hosts import Health, Hello, HostFacts, Kill, KnownHost, Steer
from gridherd.model.settings import HostSetting, Route

# A route syncs its ledger before it submits, so what it does not know after a reboot was never sent.
_ROUTE_BOOT = "route"


def enter(state: State, known: KnownHost) -> Host:
    host = state.hosts[known.facts.name] = Host(known.facts, lease=known.lease)
    state.note_host(host)
    return host


def why_unwelcome(state: State, facts: HostFacts) -> str | None:
    is_route = facts.name in state.settings.all(Route)
    if facts.engine and not is_route:
        return f'there is no route "{facts.name}"'
    return f'"{facts.name}" is the name of a route' if is_route and not facts.engine else None


def on_host_joined(state: State, hello: Hello, now: float) -> None:
    """Make the host's attempts and ours agree."""
    name = hello.facts.name
    host = state.hosts[name] if hello.facts.engine else _note_machine(state, hello.facts)
    host.boot = _ROUTE_BOOT if hello.facts.engine else hello.boot
    host.pid, host.trouble, host.health = hello.pid, None, None
    host.version, host.refusal = hello.version, None
    host.leaving = host.silent = False
    host.joined_at = now
    state.note_host(host)

    for id in sorted(set(hello.attempts) - host.running):
        state.instruct(name, Kill(id, at_once=True))
    _reconcile_all(state, name, host.running, hello, host.boot, now)


def on_route_opened(state: State, name: str, now: float) -> None:
    """In a system cluster. Its attempts are made to agree user by user."""
    host = state.hosts[name]
    host.boot, host.trouble, host.health, host.failure = _ROUTE_BOOT, None, None, None
    host.leaving, host.silent, host.joined_at = False, False, now
    state.note_host(host)


def on_route_failure(state: State, name: str, failure: str | None) -> bool:
    """Note why its process does not start, or that it does. Return whether that is news."""
    if (host := state.hosts.get(name)) is None or host.failure == failure:
        return False
    host.failure = failure
    state.note_host(host)
    return True


def on_route_user_joined(state: State, name: str, own: set[AttemptId], hello: Hello, now: float) -> None:
    """`own` are the user's attempts on the route, and `hello` speaks of no others."""
    _reconcile_all(state, name, own, hello, _ROUTE_BOOT, now)


def _note_machine(state: State, facts: HostFacts) -> Host:
    host = state.hosts.get(facts.name)
    if facts.name not in state.settings.all(HostSetting):
        configuring.add_host(state, facts.name)
    if host is None or host.facts != facts:
        host = host or enter(state, KnownHost(facts))
        state.changes.hosts.append(KnownHost(facts, host.lease))
    host.facts = facts
    return host


def on_health(state: State, name: str, health: Health) -> None:
    host = state.hosts[name]
    host.health = health
    state.note_host(host)


def _reconcile_all(
    state: State, name: str, ours: set[AttemptId], hello: Hello, boot: str, now: float
) -> None:
    """The reports come first, so that what has ended is not sent again."""
    known = set(hello.attempts)
    endings.on_reports(state, name, hello.reports, now)
    for id in sorted(ours):
        if attempt := state.attempt(id):
            _reconcile(state, attempt, id in known, boot, now)
    jobs.settle(state, now)


def _reconcile(state: State, attempt: Attempt, is_known: bool, boot: str, now: float) -> None:
    if not is_known and attempt.deleted_by:
        endings.end(state, attempt, Result(Outcome(Cause.DELETED)), now)
    elif not is_known and attempt.grant.routing and (attempt.process or attempt.engine_id):
        # Sent again, it would run twice.
        detail = f"its route no longer knows it; the engine's id was {attempt.engine_id}"
        endings.end(state, attempt, Result(Outcome(Cause.LOST, detail=detail)), now)
    elif not is_known and attempt.wishes.withdraw:
        endings.end(state, attempt, Result(Outcome(Cause.WITHDRAWN)), now)
    elif not is_known and attempt.boot not in (boot, NOT_SENT):
        # It may have run, in part or whole, and the host cannot know.
        endings.end(state, attempt, Result(Outcome(Cause.HOST_RESTARTED)), now)
    else:
        if not is_known:
            state.store(attempt := replace(attempt, boot=boot))
            state.send_launch(attempt)
        # Also when there is no wish: the host may have missed the end of a suspension.
        state.instruct(
            attempt.host, Kill(attempt.id) if attempt.deleted_by else Steer(attempt.id, attempt.wishes)
        )


def on_host_refused(state: State, host: Host, reason: str) -> None:
    host.refusal = reason
    state.note_host(host)


def on_host_leaving(state: State, name: str) -> None:
    host = state.hosts[name]
    host.leaving = True
    state.note_host(host)


def on_host_left(state: State, name: str) -> None:
    """Its jobs carry on under their shepherds. It only gets no new ones."""
    if host := state.hosts.get(name):
        host.boot = host.pid = host.load = host.health = None
        state.note_host(host)
