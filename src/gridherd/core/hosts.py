"""Hosts coming and going."""

from msgspec.structs import replace

from gridherd.core import attempts, configuring, jobs
from gridherd.core.state import Host, State
from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.defaults import ALL_HOSTS
from gridherd.model.hosts import Hello, HostFacts, Kill, Launch
from gridherd.model.settings import HostGroup, HostSetting, putting


def enter(state: State, facts: HostFacts) -> Host:
    host = state.hosts[facts.name] = Host(facts)
    state.scheduler.set_host(facts, host.why_closed)
    return host


def on_host_joined(state: State, hello: Hello, now: float) -> None:
    """Make the host's attempts and ours agree."""
    name = hello.facts.name
    host = state.hosts.get(name)
    if name not in state.settings.all(HostSetting):
        _add_to_settings(state, name)
    if host is None or host.facts != hello.facts:
        host = host or enter(state, hello.facts)
        state.changes.hosts.append(hello.facts)
    host.facts, host.boot, host.pid, host.trouble = hello.facts, hello.boot, hello.pid, None
    host.load = hello.load
    state.scheduler.set_host(host.facts, host.why_closed)

    instructions, known = state.changes.instructions, set(hello.attempts)
    instructions += [(name, Kill(id)) for id in sorted(known - host.running)]
    attempts.on_reports(state, name, hello.reports, now)
    for id in sorted(host.running):
        attempt = state.jobs[id.job].running[id.task]
        if id in known:
            if attempt.deleted_by:
                instructions.append((name, Kill(id)))
        elif attempt.deleted_by:
            attempts.end(state, attempt, Result(Outcome(Cause.DELETED)), now)
        elif attempt.boot != hello.boot:
            # It may have run, in part or whole, and the host cannot know.
            attempts.end(state, attempt, Result(Outcome(Cause.HOST_RESTARTED)), now)
        else:
            instructions.append((name, Launch(attempt)))
    jobs.settle(state, now)


def on_host_left(state: State, name: str) -> None:
    """Its jobs carry on under their shepherds. It only gets no new ones."""
    host = state.hosts[name]
    host.boot = host.pid = host.load = None
    state.scheduler.set_host(host.facts, host.why_closed)


def _add_to_settings(state: State, name: str) -> None:
    edits = putting(HostSetting(name))
    if (group := state.settings.all(HostGroup).get(ALL_HOSTS)) and name not in group.hostlist:
        edits |= putting(replace(group, hostlist=(*group.hostlist, name)))
    configuring.apply(state, edits)
