"""Offering a cluster's ready procs to the scheduler, lot by lot."""

import math
from itertools import islice

from gridherd.classad import OverLimit
from gridherd.core.condor.ads import classify, until_over_limit
from gridherd.core.state import LiveJob, State
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.matching import Wanted
from gridherd.model.spec import Match, Request
from gridherd.model.tasks import TaskSet
from gridherd.scheduler.line import Lot

_TOO_COSTLY = Wanted(Request(match=Match(unmet=(str(OverLimit()),))), math.inf)


def offer_procs(state: State, job: LiveJob, count: int, now: float) -> None:
    """Offer so many of the ready ones."""
    assert job.lots is not None
    lots, ready = job.lots, job.ready
    if count < (job.ready_count or 0):
        ready = TaskSet.of_each(islice(job.tasks.each(ready), count))
    if ready != lots.tasks:
        lots.remove(lots.tasks - ready)
        lots.add(_sorted(state, job, ready - lots.tasks, now))
    for lot, waiting in lots.take_changes():
        if match_of(lot).unmet:
            continue
        if not match_of(lot).local:
            state.scheduler.offer(job.submission, waiting, lot)
        elif waiting:
            state.local_lots[job.id, lot.number] = waiting
        else:
            state.local_lots.pop((job.id, lot.number), None)


def match_of(lot: Lot) -> Match:
    assert lot.request and lot.request.match, "a cluster's lots are made from ads"
    return lot.request.match


def _sorted(state: State, job: LiveJob, tasks: TaskSet, now: float) -> dict[tuple[Request, int], list[int]]:
    def precedence(ad: JobAd) -> int:
        return int(ad.number("JobPrio", now) or 0)

    # Judged apart, since it may differ in every proc and costs far less.
    precedences = {
        task: n
        for n, alike in classify(job, tasks, until_over_limit(precedence, 0))
        if n
        for task in job.tasks.each(alike)
    }
    groups: dict[tuple[Request, int], list[int]] = {}
    for (request, until), alike in classify(
        job, tasks, until_over_limit(lambda ad: state.wants.of(ad, now), _TOO_COSTLY)
    ):
        members = list(job.tasks.each(alike))
        state.match_alarms.set(job.id, members, until)
        by_precedence: dict[int, list[int]] = {}
        for task in members:
            by_precedence.setdefault(precedences.get(task, 0), []).append(task)
        for number, found in by_precedence.items():
            groups.setdefault((request, number), []).extend(found)
    return groups
