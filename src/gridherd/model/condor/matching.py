"""What a job ad asks of the scheduler."""

import math
import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.classad import Expr, OverLimit, next_check, parse, reach, unparse
from gridherd.classad.limits import IS_STRICT
from gridherd.model.condor.job_ad import JobAd, Watched
from gridherd.model.condor.procs import Universe
from gridherd.model.layouts import MOST_SLOTS
from gridherd.model.resources import GPU, SLOTS
from gridherd.model.spec import Clause, Match, Request

PARALLEL_ENVIRONMENT = "mpi"
# How often an expression is looked at whose next change cannot be worked out.
RECHECK = 60
MAX_READ_BY_CLAUSES = 500_000
_MOST_REMEMBERED = 1000
_AMOUNT = re.compile(r"[0-9]{1,15}(\.[0-9]*)?|\.[0-9]+")
_NOT_CUSTOM = ("requestcpus", "requestmemory", "requestdisk", "requestedchroot")


class Wanted(NamedTuple):
    request: Request
    # When time alone may change it.
    until: float


class Wants:
    """`wanted_by`, remembered. Workflow tools submit thousands of clusters that ask for the same."""

    def __init__(self) -> None:
        self._last_read: tuple[str, ...] = ()
        self._known: dict[Hashable, Wanted] = {}

    def of(self, ad: JobAd, now: float) -> Wanted:
        if wanted := self._known.get(self._key(ad)):
            return wanted
        wanted = wanted_by(watched := Watched(ad), now)
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        if wanted.until == math.inf and not watched.met_chance:
            self._last_read = tuple(sorted(watched.read))
            wanted = self._known.setdefault(self._key(ad), wanted)
        return wanted

    def _key(self, ad: JobAd) -> Hashable:
        return ad.job.spec.request, _custom(ad), self._last_read, ad.sources(self._last_read)


def wanted_by(ad: JobAd, now: float) -> Wanted:
    """It builds on the job's own request, which `qalter` may have given queues and resources."""
    request, unmet = ad.job.spec.request, list[str]()
    cpus, nodes = (_count(ad, name, now, unmet) or 1 for name in ("RequestCpus", "MinHosts"))
    memory, universe = ad.get("requestmemory"), ad.value("JobUniverse", now)
    clauses, until = [], math.inf
    for expression, clause in _closed_conditions(ad, now, unmet):
        if reach(expression, ad).target or expression.opaque:
            clauses.append(clause)
            until = min(until, now + RECHECK if clause.at else math.inf)
        elif expression.holds(ad, now=now):
            # Leaving it out keeps the request the same as time passes, and so its reservation.
            until = min(until, now + RECHECK if clause.at else math.inf)
        else:
            unmet.append(f"{expression.text} is not true")
            until = min(until, next_check(expression, ad, now=now))
    rank = ad.get("rank")
    if any(map(ad.reads_clock, ("rank", "requestcpus", "requestmemory"))):
        until = min(until, now + RECHECK)
    match = Match(
        tuple(clauses),
        _closed(rank, ad, now) if isinstance(rank, Expr) and rank.constant is None else None,
        cpus,
        _count(ad, "RequestMemory", now, unmet, most=2**40) << 20,
        # Nobody chose the default, which is a plain number, nor a request that follows the job's size.
        isinstance(memory, Expr) and all(name != "imagesize" for _, name in memory.references),
        tuple(_resources(ad, now, unmet)),
        tuple(_limits(ad, now, unmet)),
        universe in (Universe.LOCAL, Universe.SCHEDULER),
        tuple(unmet),
    )
    resources = tuple(pair for pair in request.resources if pair[0] != SLOTS)
    slots = ((cpus * nodes, cpus * nodes),) if universe == Universe.PARALLEL else ((cpus, cpus),)
    return Wanted(replace(request, resources=resources, slots=slots, match=match), until)


def _closed_conditions(ad: JobAd, now: float, unmet: list[str]) -> Iterator[tuple[Expr, Clause]]:
    """Each clause has its own copy of what it reads, so many that read much would cost their product."""
    total = largest = 0
    for expression in _conditions(ad, now):
        clause = _closed(expression, ad, now)
        size = sum(len(name) + len(text) for name, text in clause.attributes)
        total, largest = total + size, max(largest, size)
        if total - largest > MAX_READ_BY_CLAUSES:
            if IS_STRICT.get():
                raise OverLimit
            unmet.append(f"in its Requirements, {OverLimit()}")
            return
        yield expression, clause


def _conditions(ad: JobAd, now: float) -> Iterator[Expr]:
    found = ad.get("requirements")
    whole = found if isinstance(found, Expr) else parse(unparse(True if found is None else found))
    if (deferred := deferral_time(ad)) is None:
        yield from whole.clauses
        return
    # HTCondor matches such a job early and lets it wait on its host. Here it waits in the queue.
    yield from (c for c in whole.clauses if all(name != "deferraltime" for _, name in c.references))
    if now < deferred:
        yield parse(f"time() >= {deferred}")


def deferral_time(ad: JobAd) -> int | None:
    found = ad.get("deferraltime") and ad.number("DeferralTime", ad.number("QDate", 0) or 0)
    return int(found) if isinstance(found, int | float) else None


def _closed(expression: Expr, ad: JobAd, now: float) -> Clause:
    """With all of the job that it reads, so that jobs which differ only elsewhere are served as one."""
    found = reach(expression, ad)
    names = sorted(name.lower() for name, _ in ad.items()) if found.opaque else sorted(found.own)
    held = ((name, value) for name in names if (value := ad.get(name)) is not None)
    texts = tuple((name, value.text if isinstance(value, Expr) else unparse(value)) for name, value in held)
    return Clause(expression.text, texts, now if found.reads_clock else 0)


def _count(ad: JobAd, name: str, now: float, unmet: list[str], most: int = MOST_SLOTS) -> int:
    if ad.get(name.lower()) is None:
        return 0
    if (number := ad.number(name, now)) is None or not 0 <= number <= most:
        unmet.append(f"{name} is not a number from 0 to {most}")
        return 0
    return math.ceil(number)


def _custom(ad: JobAd) -> tuple[str, ...]:
    assert ad.job.spec.ads, "only a cluster's procs are matched"
    names = {name for name in (*ad.job.spec.ads.by_name, *ad.proc.edits) if name.startswith("request")}
    return tuple(sorted(names.difference(_NOT_CUSTOM)))


def _resources(ad: JobAd, now: float, unmet: list[str]) -> Iterator[tuple[str, float]]:
    for name in _custom(ad):
        # A request in words only adds to the requirements.
        if ad.number(name, now):
            resource = name.removeprefix("request")
            yield GPU if resource == "gpus" else resource, _count(ad, name, now, unmet, most=2**50)


def _limits(ad: JobAd, now: float, unmet: list[str]) -> Iterator[tuple[str, float]]:
    for word in (ad.string("ConcurrencyLimits", now) or "").lower().replace(",", " ").split():
        name, _, count = word.partition(":")
        if _AMOUNT.fullmatch(count := count or "1"):
            yield name, float(count)
        else:
            unmet.append(f'the concurrency limit "{word}" has no number after its colon')
