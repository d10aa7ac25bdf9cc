"""A route's real state machine on a fake clock, between a model master, engine and file system."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from gridherd.host.errands import Chore, Errand, Planner
from gridherd.host.flights import Over, Trace
from gridherd.host.route import RouteState
from gridherd.model.attempts import Attempt, AttemptId, Cause, Grant, Outcome, Process, Result, Share
from gridherd.model.hosts import Acknowledge, Ended, Kill, Launch, Steer
from gridherd.model.routing import Allocation, Standing

GRANT = Grant((Share("pool", "pool", 1),))
ALLOCATION = Allocation("", 1.0)
PROCESS = Process(7, "out", "err", allocation=ALLOCATION)


class Killed(Exception):
    pass


@dataclass
class EngineJob:
    tag: str
    id: AttemptId
    sighting: object
    forgotten: bool = False
    # Whether its wrapper has begun the attempt, and not ended.
    runs: bool = False


class RouteWorld:
    def __init__(self, traced=True, largest_batch=100):
        self.traced, self.largest_batch = traced, largest_batch
        self.now, self.is_down, self.room, self.file_delay = 1000.0, False, 10**6, 0
        # What goes wrong with the next submissions: "lost", "late", "unanswered" or "killed".
        self.mishaps = []
        self.attempts, self.deleted, self.results, self.reports = {}, set(), {}, {}
        self.jobs, self.in_transit, self.claims, self.files = {}, [], {}, {}
        self.stored, self.asked, self.runs = {}, [], Counter()
        self.restart()

    def restart(self):
        self.state = RouteState()
        self.planner = Planner(self.state)
        for attempt, progress in self.stored.values():
            self.state.restore(attempt, progress)
        self._hear(self.state.ledger.reports)
        for id, attempt in self.attempts.items():
            if id not in self.results:
                self.state.on_instruction(Launch(attempt))
                self.state.on_instruction(Kill(id) if id in self.deleted else Steer(id, attempt.wishes))

    def launch(self, job=1, tasks=1):
        first = sum(id.job == job for id in self.attempts) + 1
        ids = [AttemptId(job, task, 1) for task in range(first, first + tasks)]
        for id in ids:
            self.attempts[id] = Attempt(id, GRANT, "", self.now)
            self.state.on_instruction(Launch(self.attempts[id]))
        return ids

    def queued(self):
        (id,) = self.launch()
        self.wait(1)
        return id

    def running(self):
        self.begin(self.job_of(id := self.queued()))
        self.wait(3)
        return id

    def delete(self, id):
        self.deleted.add(id)
        self.state.on_instruction(Kill(id))

    def wish(self, id, **wishes):
        self.attempts[id] = attempt = replace(
            self.attempts[id], wishes=replace(self.attempts[id].wishes, **wishes)
        )
        self.state.on_instruction(Steer(id, attempt.wishes))

    def job_of(self, id):
        return [job for job in self.jobs.values() if job.id == id][-1]

    def outcome(self, id):
        return self.results[id].outcome if id in self.results else None

    def count(self, chore):
        return sum(errand.chore is chore for errand in self.asked)

    def begin(self, job):
        if self.traced and self.claims.setdefault((job.tag, job.id), job) is not job:
            job.sighting = Over(Outcome(Cause.FINISHED, 0), ALLOCATION)
            return
        job.sighting, job.runs = ALLOCATION, True
        self.runs[job.id] += 1
        self._write(job, Trace(PROCESS))

    def finish(self, job, code=0, verdict=None):
        """With a verdict, it is the engine that ends it."""
        own = Outcome(Cause.FINISHED, signal=15) if verdict else Outcome(Cause.FINISHED, code)
        if job.runs:
            self._write(job, Trace(PROCESS, Result(own, 1.0, 2.0, PROCESS)))
        job.sighting = Over(replace(own, cause=verdict or own.cause), ALLOCATION if job.runs else None)
        job.runs = False

    def arrive(self):
        while self.in_transit:
            self._enqueue(*self.in_transit.pop())

    def wait(self, seconds, step=0.5):
        end = self.now + seconds
        while self.now < end:
            self.now += step
            try:
                self._work()
            except Killed:
                self.restart()

    def _write(self, job, trace):
        if self.traced:
            self.files.setdefault((job.tag, job.id), []).append((self.now + self.file_delay, trace))

    def _hear(self, reports):
        for report in reports:
            self.reports[report.attempt] = report
            if isinstance(report, Ended):
                assert self.results.setdefault(report.attempt, report.result) == report.result
                self.state.on_instruction(Acknowledge(report.attempt))

    def _commit(self):
        state = self.state
        state.settle(self.now)
        for id in state.unsaved:
            self.stored.pop(id, None)
            if (flight := state.flights.get(id)) and flight.progress.tag:
                self.stored[id] = flight.attempt, flight.progress
        news, state.news, state.unsaved = state.news, [], set()
        self._hear(news)

    def _work(self):
        state = self.state
        self._commit()
        for id, flight in list(state.restless.items()):
            if flight.needs_claim:
                tag = flight.progress.tag
                state.on_claim(tag, id, won=self.claims.setdefault((tag, id), "route") == "route")
        for tag, flights in state.batches.items():
            seen = {
                id: trace for id in flights for at, trace in self.files.get((tag, id), ()) if at <= self.now
            }
            state.on_traces(tag, seen, self.now)
        for _ in range(1000):
            self._commit()
            if not isinstance(errand := self.planner.next(self.now), Errand):
                return
            self.asked.append(errand)
            self._ask(errand)
        raise AssertionError(f"a storm of {errand}")

    def _ask(self, errand):
        (chore, ids), state = errand, self.state
        if chore is Chore.SUBMIT:
            self._submit(errand)
            return
        if self.is_down:
            self.planner.on_outage(errand, self.now)
            return
        jobs = [self.jobs.get(state.flights[id].progress.engine_id) for id in ids]
        if chore is Chore.INSPECT:
            self.planner.largest_batch = self.largest_batch
        elif chore is Chore.FIND:
            self._tell_ids(state.flights[ids[0]].progress.tag)
        elif chore is Chore.LOOK:
            for job in jobs:
                seen = Over(None) if job.forgotten else job.sighting
                began = isinstance(seen.allocation if isinstance(seen, Over) else seen, Allocation)
                state.on_sighting(job.id, seen, PROCESS if began else None, self.now)
        else:
            self._act(chore, ids, jobs)
        self.planner.on_answer(errand, self.now)

    def _act(self, chore, ids, jobs):
        if chore is Chore.CANCEL:
            for job in jobs:
                if not isinstance(job.sighting, Over):
                    self.finish(job, verdict=Cause.ENGINE_CANCELLED)
            self.state.on_cancelled(ids)
        elif chore is Chore.RELEASE:
            for job in jobs:
                job.sighting = Standing(job.sighting.engine_id, "Idle")
            self.state.on_released({id: self.attempts[id].wishes.releases for id in ids})
        else:
            self.state.on_suspended(ids, suspended=chore is Chore.SUSPEND)

    def _submit(self, errand):
        tag, ids = f"tag{len(self.asked)}", errand.attempts
        self.state.on_sending(tag, ids, traced=self.traced)
        self._commit()
        if len(ids) + sum(not isinstance(job.sighting, Over) for job in self.jobs.values()) > self.room:
            self.state.on_crowded(tag, "too many jobs")
            self.planner.on_crowded(errand, self.now)
            return
        mishap = "lost" if self.is_down else self.mishaps and self.mishaps.pop(0)
        if mishap == "late":
            self.in_transit.append((tag, ids))
        elif mishap != "lost":
            self._enqueue(tag, ids)
        if mishap == "killed":
            raise Killed
        if mishap:
            self.planner.on_outage(errand, self.now)
        else:
            self._tell_ids(tag)
            self.planner.on_answer(errand, self.now)

    def _enqueue(self, tag, ids):
        for id in ids:
            engine_id = str(len(self.jobs) + 1)
            self.jobs[engine_id] = EngineJob(tag, id, Standing(engine_id, "Priority"))

    def _tell_ids(self, tag):
        found = {job.id: name for name, job in self.jobs.items() if job.tag == tag and not job.forgotten}
        self.state.on_found(tag, found, self.now)
