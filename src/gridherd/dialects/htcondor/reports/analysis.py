"""`condor_q -analyze`: HTCondor's account of a proc's matches, with the scheduler's own reasons."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridherd.classad import Expr, reach, unparse
from gridherd.core.state import LiveJob, State
from gridherd.core.why import why_lot_waits, why_waiting
from gridherd.dialects.gridengine.text import one_line
from gridherd.dialects.htcondor.reports.slot_ads import is_open
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.matching import wanted_by
from gridherd.model.condor.procs import Status
from gridherd.model.reasons import Held, HeldFor, InError
from gridherd.model.resources import MEMORY, SLOTS
from gridherd.model.spec import Match
from gridherd.scheduler.catalog import Catalog, Level, Mask
from gridherd.scheduler.matching import meets
from gridherd.scheduler.shape import Kind

_VERDICTS = _REJECTED, _CLOSED, _BUSY_WITH_OWN, _BUSY_WITH_OTHERS, _ABLE = (
    "are rejected by your job's requirements",
    "reject your job because of their own requirements",
    "match and are already running your jobs",
    "match but are serving other users",
    "are able to run your job",
)
_LINE_WIDTH = 80
_UNITS = {"requestdisk": " (kb)", "requestmemory": " (mb)"}


class Analysis(NamedTuple):
    """It names no proc, so that like procs have equal ones."""

    status: Status
    hold_reason: str | None
    reasons: tuple[str, ...]
    # The rest is for a proc that has yet to be matched with a host.
    requirements: str = ""
    attributes: tuple[str, ...] = ()
    # Each clause, with the number of hosts that meet it.
    clauses: tuple[tuple[str, int], ...] = ()
    # The number of hosts for each of `_VERDICTS`.
    hosts: tuple[int, ...] = ()


def analyse(state: State, job: LiveJob, ad: JobAd, now: float) -> Analysis:
    reasons = _reasons(state, job, ad, now) if ad.status is Status.IDLE else ()
    plain = Analysis(ad.status, ad.string("HoldReason", now), reasons)
    if not job.spec.ads or job.submission.is_public or ad.status not in (Status.IDLE, Status.HELD):
        return plain
    if (request := wanted_by(ad, now).request).match is None or (match := request.match).local:
        return plain
    # The machines that count are the pool's, of which nothing is known here.
    if state.scheduler.routed_grant(job.submission, Kind.of(job.spec, job.owner, request), now):
        return plain
    catalog, requirements = state.scheduler.catalog, ad.get("requirements")
    met = [meets(catalog, clause) for clause in match.requirements]
    clauses = [
        (clause.text, len(_hosts(catalog, mask)))
        for clause, mask in zip(match.requirements, met, strict=True)
    ]
    suiting = np.all([np.full(len(catalog.instances), not match.unmet), *met], axis=0)
    verdicts = Counter(_verdicts(state, job, match, suiting))
    return plain._replace(
        requirements=unparse(True if requirements is None else requirements, old=True),
        attributes=tuple(_attributes_read(ad, requirements)) if isinstance(requirements, Expr) else (),
        clauses=(*clauses, *((unmet.removesuffix(" is not true"), 0) for unmet in match.unmet)),
        hosts=tuple(verdicts[verdict] for verdict in _VERDICTS),
    )


def _reasons(state: State, job: LiveJob, ad: JobAd, now: float) -> tuple[str, ...]:
    # Procs of unlike priority are in unlike lots. Reading it keeps `classify` from taking them as one.
    ad.get("jobprio")
    lot = job.lots.lot_of(ad.task) if job.lots is not None else None
    reasons = why_lot_waits(state, job, lot, now) if lot else why_waiting(state, job, now)
    return tuple(str(reason) for reason in reasons if not isinstance(reason, Held | HeldFor | InError))


def _attributes_read(ad: JobAd, requirements: Expr) -> Iterator[str]:
    spellings = {name.lower(): name for name in ad.names()}
    for name in sorted(reach(requirements, ad).own):
        if (found := ad.get(name)) is not None:
            yield f"{spellings.get(name, name)} = {unparse(found, old=True)}{_UNITS.get(name, '')}"


def _hosts(catalog: Catalog, instances: Mask) -> set[str]:
    return {catalog.instances[at].host for at in np.flatnonzero(instances).tolist()}


def _verdicts(state: State, job: LiveJob, match: Match, suiting: Mask) -> Iterator[str]:
    catalog = state.scheduler.catalog
    has_room = suiting.copy()
    for resource, amount in (SLOTS, match.cpus), (MEMORY, match.memory), *match.resources:
        for column in catalog.columns(resource):
            if column.level is not Level.GLOBAL:
                has_room &= catalog.timeline.free_now()[column.array] >= amount
    matching, able = _hosts(catalog, suiting), _hosts(catalog, has_room)
    for name in catalog.on_host:
        owners = {state.jobs[id.job].owner.user for id in state.hosts[name].shares}
        if name not in matching:
            yield _REJECTED
        elif name in able:
            yield _ABLE
        elif not owners or not is_open(state, name):
            yield _CLOSED
        else:
            yield _BUSY_WITH_OWN if job.owner.user in owners else _BUSY_WITH_OTHERS


def analysis_text(found: Analysis, cluster: int, proc: int, count: int, *, in_detail: bool) -> str:
    """`count` procs are alike, and `proc` is the first."""
    name, label = f"job {cluster}.{proc:03}", f"{cluster:03}.{proc:03}: "
    lines = []
    if found.hosts and (in_detail or found.status is Status.IDLE):
        lines += [f"The Requirements expression for {name} is", ""]
        lines += [*_wrapped(found.requirements), ""]
    if found.hosts and in_detail:
        lines += [f"{name.title()} defines the following attributes:", ""]
        lines += [*(f"    {attribute}" for attribute in found.attributes), ""]
        lines += [f"The Requirements expression for {name} reduces to these conditions:", ""]
        lines += ["         Slots", "Step    Matched  Condition", "-----  --------  ---------"]
        lines += [
            *(f"{f'[{step}]':5}  {met:8}  {text}" for step, (text, met) in enumerate(found.clauses)),
            "",
        ]
    lines += ["", f"{label} Job is {found.status.name.lower()}.", ""]
    if found.hold_reason:
        lines += [f"Hold reason: {found.hold_reason}", ""]
    if found.reasons:
        lines += ["It waits because:", *(f"  - {reason}" for reason in found.reasons), ""]
    if found.hosts:
        lines += [
            "",
            f"{label} Run analysis summary ignoring user priority.  Of {sum(found.hosts)} machines,",
        ]
        lines += [
            *(f"{number:7} {verdict}" for number, verdict in zip(found.hosts, _VERDICTS, strict=True)),
            "",
        ]
    if found.hosts and found.hosts[0] == sum(found.hosts):
        lines += ["WARNING:  Be advised:", "   No machines matched the jobs's constraints", ""]
    if count > 1:
        lines += [f"The same holds for {count - 1} more of the procs of cluster {cluster}.", ""]
    return "".join(one_line(line) + "\n" for line in lines)


def _wrapped(requirements: str) -> list[str]:
    """Lines end only between clauses."""
    lines: list[str] = []
    for clause in re.split("(?<=&&) ", requirements):
        if lines and len(lines[-1]) + len(clause) < _LINE_WIDTH:
            lines[-1] += f" {clause}"
        else:
            lines.append(f"    {clause}")
    return lines
