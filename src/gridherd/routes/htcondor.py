"""The adapter for HTCondor. A batch is one cluster, with an event log of its own.

Status comes from the logs. The schedd is asked only about a log that is missing or has long been silent.
A job that has begun can never match again, so whatever interrupts it, the next attempt is gridherd's.
"""

import os.path
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from gridherd.dialects.htcondor.pool import answers
from gridherd.dialects.htcondor.pool.description import LOG, TAG, Carried, describe_procs, describe_wrapped
from gridherd.dialects.htcondor.pool.lives import ATTRIBUTES, REASONS, Life, Phase
from gridherd.model.attempts import AttemptId, Cause
from gridherd.model.routing import Allocation, Standing
from gridherd.model.settings import Route
from gridherd.routes.engine import (
    Abilities,
    Answer,
    Batch,
    Commands,
    Crowded,
    Letter,
    Outage,
    Over,
    Rejected,
    Sighting,
    Ticket,
)
from gridherd.routes.htcondor_logs import FollowedLog
from gridherd.routes.traces import result_name
from gridherd.routes.wrapper import SCRIPT, compose_wrapper, order_of

DESCRIPTION = "job.submit"
# Seconds of a log's silence before the schedd is asked, and the same for a log that is damaged.
SILENCE, SILENCE_IF_DAMAGED = 300, 10
# The least seconds between the questions and removals that looking leads to.
PAUSE = 3
_AS_JSON = "-json", "-attributes", ",".join([TAG, *ATTRIBUTES])


class HTCondor:
    def __init__(self, route: Route, commands: Commands, clock: Callable[[], float] = time.time) -> None:
        self._route, self._commands, self._clock = route, commands, clock
        self._logs: dict[str, FollowedLog] = {}
        self._paused_until = 0.0

    async def inspect(self) -> Abilities:
        # The schedd itself answers, which shows that it is up.
        said = await self._ask(("condor_config_val", "-schedd", "CONDOR_VERSION", *answers.LIMITS))
        version, *limits = said.split() or [""]
        if not (version[:1].isdigit() and limits and all(map(str.isdigit, limits))):
            raise Outage("condor_config_val did not give the schedd's version and limits")
        # All the procs of a cluster in the parallel universe are one job.
        return Abilities(version, max(min(map(int, limits)), 1), largest_parallel_batch=1)

    def compose(self, batch: Batch) -> Letter:
        given, files = (batch.tag, batch.job, batch.attempts, self._route), {}
        try:
            if batch.job.spec.ads:
                text = describe_procs(*given)
            else:
                files = compose_wrapper(batch, self._route)
                carried = [] if self._route.shared_filesystem else list(self._carried(batch, files))
                text = describe_wrapped(*given, batch.directory / SCRIPT, carried)
        except ValueError as error:
            raise Rejected(str(error)) from None
        return Letter(("condor_submit", "-terse", DESCRIPTION), {DESCRIPTION: text, **files})

    async def submit(self, batch: Batch, letter: Letter) -> list[Ticket]:
        answer = await self._commands(letter.argv, [batch.job.id], batch.directory)
        if answer.code == 0 and (cluster := answers.cluster_in(answer.stdout)):
            return _tickets(batch, cluster)
        complaint = _complaint("condor_submit", answer)
        if answers.is_full(complaint):
            raise Crowded(complaint)
        if answer.code == 0 or answers.may_pass(complaint):
            raise Outage(complaint)
        # It has the same words for a commit that was refused and for one whose answer was lost.
        if found := await self.find(batch):
            return found
        raise Rejected(complaint)

    async def find(self, batch: Batch) -> list[Ticket]:
        log = FollowedLog(batch.directory / LOG, self._clock())
        log.catch_up(self._clock())
        if log.cluster:
            return _tickets(batch, log.cluster)
        which, jobs = answers.tagged(batch.tag), [batch.job.id]
        # In this order, as a job moves from the queue to the history.
        ads = await self._query("condor_q", which, jobs) or await self._history(which, jobs, 1)
        log.catch_up(self._clock())
        cluster = ads[0]["ClusterId"] if ads else log.cluster
        return _tickets(batch, cluster) if cluster else []

    async def look(self, tickets: Sequence[Ticket]) -> dict[AttemptId, Sighting]:
        now = self._clock()
        self._logs = {
            tag: self._logs.get(tag) or FollowedLog(batch.directory / LOG, now)
            for tag, batch in {ticket.batch.tag: ticket.batch for ticket in tickets}.items()
        }
        # A hold or a removal is logged just after its eviction, so only one that has lasted is acted on.
        unwanted = [ticket for ticket in tickets if _removal(self._life(ticket))]
        for log in self._logs.values():
            log.catch_up(now)
        if now >= self._paused_until:
            # The logs are good while the schedd is down.
            with suppress(Outage):
                await self._remove(unwanted)
                await self._check_silent(tickets, now)
        sightings = ((ticket, _sighting(ticket, self._life(ticket))) for ticket in tickets)
        return {ticket.attempt: sighting for ticket, sighting in sightings if sighting}

    async def cancel(self, tickets: Sequence[Ticket]) -> None:
        await self._act(("condor_rm",), tickets)

    async def release(self, tickets: Sequence[Ticket]) -> None:
        await self._act(("condor_release",), tickets)

    async def suspend(self, tickets: Sequence[Ticket], *, suspended: bool) -> None:
        await self._act(("condor_suspend" if suspended else "condor_continue",), tickets)

    def _carried(self, batch: Batch, files: Iterable[str]) -> Iterable[Carried]:
        inputs = [str(batch.directory / name) for name in files if name != SCRIPT]
        for index, attempt in enumerate(batch.attempts):
            order = order_of(batch, self._route, attempt, attempt.host)
            command, paths = order["commands"]["job"], []
            for stream in command["streams"]:
                path = os.path.join(order["directory"], stream["path"])
                paths.append(
                    os.path.join(path, stream["name"]) if stream["name"] and os.path.isdir(path) else path
                )
            streams = [*paths[:2], os.devnull] if command["merge"] else paths
            yield Carried(order["directory"], inputs, streams, result_name(index))

    def _life(self, ticket: Ticket) -> Life:
        return self._logs[ticket.batch.tag].lives[_proc(ticket)]

    async def _remove(self, tickets: Sequence[Ticket]) -> None:
        """Each is over only once the pool says that it has gone."""
        for cause, reason in REASONS.items():
            if some := [ticket for ticket in tickets if _removal(self._life(ticket)) is cause]:
                self._paused_until = self._clock() + PAUSE
                only = (
                    "JobStatus == 1"
                    if cause in (Cause.ENGINE_EVICTED, Cause.RESCHEDULED)
                    else "JobStatus == 5"
                )
                await self._act(("condor_rm", "-reason", reason), some, only)

    async def _check_silent(self, tickets: Sequence[Ticket], now: float) -> None:
        def is_due(log: FollowedLog, share: float) -> bool:
            return now - log.heard_at >= share * (SILENCE if log.is_whole else SILENCE_IF_DAMAGED)

        if not any(is_due(log, 1) for log in self._logs.values()):
            return
        # Those that would soon be due come along, so that batches do not each have their own turn.
        logs = {tag: log for tag, log in self._logs.items() if is_due(log, 0.5)}
        for log in logs.values():
            log.heard_at = now
        unheard = {
            (ticket.batch.tag, _proc(ticket)): ticket
            for ticket in tickets
            if ticket.batch.tag in logs and self._life(ticket).phase is not Phase.OVER
        }
        jobs = _jobs(unheard.values())
        ads = [
            ad
            for which in _constraints(unheard.values())
            for ad in await self._query("condor_q", which, jobs)
        ]
        queued = {(ad[TAG], ad["ProcId"]) for ad in ads}
        gone = [ticket for key, ticket in unheard.items() if key not in queued]
        ads += [
            ad for which in _constraints(gone) for ad in await self._history(which, _jobs(gone), len(gone))
        ]
        known = {(ad[TAG], ad["ProcId"]): Life.of_ad(ad, now) for ad in ads}
        for log in logs.values():
            log.catch_up(self._clock())
        for (tag, proc), ticket in unheard.items():
            life, told = self._life(ticket), known.get((tag, proc))
            # An ad lags behind a log that is being written.
            if life.phase is Phase.OVER or logs[tag].heard_at > now:
                continue
            if told is None:
                life.phase, life.outcome = Phase.OVER, None
            elif told.phase is not life.phase and (told.started_at or not life.started_at or told.outcome):
                logs[tag].lives[proc], logs[tag].is_whole = told, False

    async def _act(self, command: Sequence[str], tickets: Sequence[Ticket], only: str = "") -> None:
        for which in _constraints(tickets):
            argv = (*command, "-constraint", f"{only} && ({which})" if only else which)
            answer = await self._commands(argv, _jobs(tickets))
            complaint = _complaint(command[0], answer)
            if answer.code and (answers.NONE_MATCHED not in complaint or answers.may_pass(complaint)):
                raise Outage(complaint)

    async def _history(self, which: str, jobs: Sequence[int], most: int) -> list[dict[str, Any]]:
        try:
            return await self._query("condor_history", which, jobs, "-limit", str(most))
        except Outage as outage:
            if answers.NO_HISTORY in str(outage):
                return []
            raise

    async def _query(self, program: str, which: str, jobs: Sequence[int], *more: str) -> list[dict[str, Any]]:
        try:
            return answers.ads_in(await self._ask((program, "-constraint", which, *more, *_AS_JSON), jobs))
        except ValueError as error:
            raise Outage(f"the answer of {program} cannot be read: {error}") from None

    async def _ask(self, argv: Sequence[str], jobs: Sequence[int] = ()) -> str:
        answer = await self._commands(argv, jobs)
        if answer.code or answers.may_pass(answer.stderr):
            raise Outage(_complaint(argv[0], answer))
        return answer.stdout.strip()


def _tickets(batch: Batch, cluster: int) -> list[Ticket]:
    return [Ticket(batch, attempt.id, f"{cluster}.{proc}") for proc, attempt in enumerate(batch.attempts)]


def _proc(ticket: Ticket) -> int:
    return int(ticket.engine_id.partition(".")[2])


def _jobs(tickets: Iterable[Ticket]) -> list[int]:
    return sorted({ticket.batch.job.id for ticket in tickets})


def _constraints(tickets: Iterable[Ticket]) -> Iterable[str]:
    procs: dict[str, list[int]] = {}
    for ticket in tickets:
        procs.setdefault(ticket.batch.tag, []).append(_proc(ticket))
    return answers.constraints(procs)


def _removal(life: Life) -> Cause | None:
    """Why the job is to leave the pool's queue, if it is."""
    if life.phase is Phase.INTERRUPTED:
        return Cause.RESCHEDULED if life.outcome else Cause.ENGINE_EVICTED
    return life.outcome.cause if life.phase is Phase.HELD and life.outcome else None


def _sighting(ticket: Ticket, life: Life) -> Sighting | None:
    allocation = Allocation(ticket.engine_id, life.started_at, life.hosts) if life.started_at else None
    if life.phase is Phase.OVER:
        return Over(life.outcome, allocation, life.ended_at, life.usage)
    if life.phase is Phase.IDLE:
        return Standing(ticket.engine_id, "Idle")
    if life.phase is Phase.HELD and not life.outcome:
        return Standing(ticket.engine_id, life.hold_reason, True, *life.hold_codes)
    return allocation


def _complaint(program: str, answer: Answer) -> str:
    words = " ".join((answer.stderr.strip() or answer.stdout).replace("ERROR:", "").split())
    return f"{program}: {words}" if words else f"{program} ended with {answer.code} and gave no usable answer"
