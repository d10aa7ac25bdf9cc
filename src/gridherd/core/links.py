"""The connected hosts: what is heard from them, and what they are told, and when.

Whatever lets a host act waits for a commit, even one with no records. That checks the epoch, so a master
that has been replaced launches nothing and renews no lease.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import Enum, auto
from itertools import count

from msgspec.structs import replace

from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_health, on_host_joined, on_host_leaving, on_host_left, why_unwelcome
from gridherd.core.leases import on_heartbeat, terms_of
from gridherd.core.state import State
from gridherd.model.changes import Changes
from gridherd.model.condor.ads import ProcAds
from gridherd.model.hosts import (
    Configure,
    DeputyFailed,
    Describe,
    Forget,
    FromHost,
    Health,
    Heartbeat,
    Hello,
    Launch,
    Leaving,
    Ping,
    ToHost,
    Welcome,
)
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route


class Link(ABC):
    """Made when the connection opens, before its `Hello` is read."""

    _numbers = count()

    def __init__(self) -> None:
        self.number = next(self._numbers)
        self.open = True

    @abstractmethod
    def send(self, messages: list[ToHost]) -> None: ...

    def close(self) -> None:
        self.open = False


class Need(Enum):
    """What the master must do about messages. A pass for each heartbeat would keep a large cluster busy."""

    NOTHING = auto()
    A_TURN = auto()
    A_LOOK_AT_HOSTS = auto()


def why_replaced(epoch: int, seen: int) -> str | None:
    """Ask this before `why_refused`: a replaced master does not know its successor's token."""
    return f"it has served a master of epoch {seen}, and this one's is {epoch}" if seen > epoch else None


def why_refused(state: State, hello: Hello, welcomes: Callable[[str], bool]) -> str | None:
    """A refused host gives up."""
    if hello.token and not welcomes(hello.token):
        return "it belongs to another spool, or to a later state of this one"
    return why_unwelcome(state, hello.facts)


def _for_hosts(submission: Submission) -> Submission:
    """Each attempt brings its own proc's attributes."""
    if (ads := submission.spec.ads) and ads.varying:
        return replace(submission, spec=replace(submission.spec, ads=ProcAds(ads.count, ads.common)))
    return submission


class Links:
    def __init__(self) -> None:
        self._by_host: dict[str, Link] = {}
        # For each job, the hosts that hold it and the version of it that they were sent.
        self._described: dict[int, dict[Link, Submission | None]] = {}
        self._latest: dict[str, int] = {}
        self._after_commit: dict[Link, list[ToHost]] = {}
        self._terms: tuple[float, float] | None = None

    def is_outdated(self, link: Link, hello: Hello) -> bool:
        """A `Hello` that a later connection's has overtaken would deny attempts that the host has by now."""
        return link.number < self._latest.get(hello.facts.name, 0)

    def join(
        self, state: State, link: Link, hello: Hello, welcome: Welcome, now: float, uptime: float
    ) -> None:
        name = hello.facts.name
        if former := self._by_host.get(name):
            former.close()
        self._by_host[name], self._latest[name] = link, link.number
        # The host kept these jobs' scripts from an earlier link.
        jobs = sorted({id.job for id in hello.attempts if id.job in state.jobs})
        for job in jobs:
            self._described.setdefault(job, {})[link] = None
        link.send([replace(welcome, jobs=tuple(jobs))])
        if hello.facts.engine:
            link.send([Configure(state.settings.all(Route)[name])])
        on_host_joined(state, hello, now)
        if hello.heartbeat:
            self._answer(state, name, hello.heartbeat, uptime)

    def stand_in(self, name: str, link: Link, jobs: Iterable[int]) -> None:
        """For a route of a system cluster, whose messages the master deals out to its users' processes."""
        self._by_host[name] = link
        for job in jobs:
            self._described.setdefault(job, {})[link] = None

    def of(self, host: str) -> Link | None:
        return self._by_host.get(host)

    def hear(self, state: State, host: str, messages: list[FromHost], now: float, uptime: float) -> Need:
        reports, was_silent, need = [], state.hosts[host].silent, Need.NOTHING
        for message in messages:
            if isinstance(message, Heartbeat):
                self._answer(state, host, message, uptime)
            elif isinstance(message, Leaving):
                on_host_leaving(state, host)
            elif isinstance(message, Health):
                on_health(state, host, message)
                need = Need.A_TURN
            elif not isinstance(message, DeputyFailed):
                reports.append(message)
        on_reports(state, host, reports, now)
        if was_silent or state.changes.hosts:
            return Need.A_LOOK_AT_HOSTS
        return Need.A_TURN if reports or self._after_commit else need

    def _answer(self, state: State, host: str, beat: Heartbeat, uptime: float) -> None:
        link, terms = self._by_host[host], on_heartbeat(state, host, beat, uptime)
        if terms.lease == beat.lease == 0:
            link.send([terms])
        else:
            self._after_commit.setdefault(link, []).append(terms)
            state.changes.checks_epoch = True

    def leave(self, state: State, host: str) -> None:
        self.drop(host)
        on_host_left(state, host)

    def drop(self, host: str) -> None:
        self._by_host.pop(host).close()

    def drop_all(self) -> None:
        for host in list(self._by_host):
            self.drop(host)
        self._described.clear()
        self._after_commit.clear()

    def send_to_all(self, message: ToHost) -> None:
        for link in self._by_host.values():
            link.send([message])

    def address(self, changes: Changes, state: State) -> dict[Link, list[ToHost]]:
        """The messages to send once the changes are committed. A host that is away gets its own on return."""
        # Terms come first, so that no attempt starts without its lease.
        messages, self._after_commit = self._after_commit, {}
        for host, instruction in changes.instructions:
            if (link := self._by_host.get(host)) is None:
                continue
            batch = messages.setdefault(link, [])
            if isinstance(instruction, Launch):
                submission = state.jobs[instruction.attempt.id.job].submission
                holders = self._described.setdefault(submission.id, {})
                if holders.get(link) is not submission:
                    holders[link] = submission
                    batch.append(Describe(_for_hosts(submission)))
            batch.append(instruction)
        for job in changes.progress:
            if job not in state.jobs:
                for link in self._described.pop(job, ()):
                    messages.setdefault(link, []).append(Forget(job))
        if changes.settings:
            self._follow_settings(changes, state, messages)
        return messages

    def _follow_settings(self, changes: Changes, state: State, messages: dict[Link, list[ToHost]]) -> None:
        for (kind, name), setting in changes.settings.items():
            if isinstance(setting, Route) and name in self._by_host:
                # The launches of this turn already go by it.
                messages.setdefault(self._by_host[name], []).insert(0, Configure(setting))
            elif kind is Route and name in self._by_host:
                self.drop(name)
        if self._terms != (terms := terms_of(state)):
            self._terms = terms
            for link in self._by_host.values():
                messages.setdefault(link, []).append(Ping())
