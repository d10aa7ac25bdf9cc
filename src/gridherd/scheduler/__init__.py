"""Decides which waiting tasks start, and where."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field

from gridherd.model.attempts import Grant, Limits, Share
from gridherd.model.hosts import HostFacts
from gridherd.model.jobs import Submission
from gridherd.model.patterns import matches_instance
from gridherd.model.quantities import parse_duration
from gridherd.model.reasons import Busy, Closed, Reason
from gridherd.model.spec import JobSpec

QUEUE = "all.q"


@dataclass(slots=True)
class Plan:
    starts: list[tuple[int, Grant]] = field(default_factory=list)


class Scheduler:
    def __init__(self) -> None:
        self._slots: dict[str, int] = {}
        self._used: dict[str, int] = {}
        self._closed: dict[str, str] = {}
        self._offers: dict[int, tuple[Submission, int]] = {}
        self._order: list[tuple[int, int]] = []

    def set_host(self, facts: HostFacts, closed: str | None) -> None:
        self._slots[facts.name] = facts.slots
        self._used.setdefault(facts.name, 0)
        self._closed.pop(facts.name, None)
        if closed:
            self._closed[facts.name] = closed

    def offer(self, submission: Submission, count: int) -> None:
        """Say how many of a job's tasks may start now."""
        key = (-submission.spec.priority, submission.id)
        if count and submission.id not in self._offers:
            insort(self._order, key)
        if count:
            self._offers[submission.id] = submission, count
        elif self._offers.pop(submission.id, None):
            del self._order[bisect_left(self._order, key)]

    def book(self, grant: Grant) -> None:
        for share in grant.shares:
            self._used[share.host] += share.slots

    def release(self, grant: Grant) -> None:
        for share in grant.shares:
            self._used[share.host] -= share.slots

    def plan(self) -> Plan:
        """Book what can start now."""
        plan = Plan()
        for _, job in self._order:
            if not any(map(self._free, self._slots)):
                break
            submission, count = self._offers[job]
            hosts = self._hosts_for(submission.spec)
            for _ in range(count):
                if not hosts or not self._free(host := max(hosts, key=self._free)):
                    break
                grant = _grant(submission.spec, host)
                self.book(grant)
                plan.starts.append((job, grant))
        return plan

    def why_waiting(self, submission: Submission) -> list[Reason]:
        hosts = self._hosts_for(submission.spec)
        closed = [host for host in hosts if host in self._closed]
        reasons: list[Reason] = [Closed((f"{QUEUE}@{host}",), self._closed[host]) for host in closed]
        return reasons + [Busy("slots", 1, 0)] * (len(closed) < len(hosts))

    def _free(self, host: str) -> int:
        return 0 if host in self._closed else max(self._slots[host] - self._used[host], 0)

    def _hosts_for(self, spec: JobSpec) -> list[str]:
        patterns = spec.request.queues or ("*",)
        return [host for host in self._slots if any(matches_instance(p, QUEUE, host) for p in patterns)]


def _grant(spec: JobSpec, host: str) -> Grant:
    times = {name: parse_duration(value) for name, value in spec.request.resources}
    finite = {name: seconds for name, seconds in times.items() if 0 < seconds < float("inf")}
    limits = Limits(finite.get("s_rt"), finite.get("h_rt"))
    return Grant((Share(QUEUE, host, 1),), limits, bool(spec.rerunnable))
