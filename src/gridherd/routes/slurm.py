"""The adapter for Slurm. A batch is one job or one array, named by its tag."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from gridherd.dialects.slurm import jobs, sbatch, site
from gridherd.dialects.slurm.jobs import Row, Stage, Unreadable
from gridherd.model.attempts import AttemptId, Cause, Outcome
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
from gridherd.routes.traces import SLURM_LOG
from gridherd.routes.wrapper import SCRIPT, compose_wrapper

# For ids in one argument, which Linux limits to 128 KiB.
_IDS_AT_ONCE = 4000
_DAY = 86400

# Slurm keeps no record of a task that is cancelled while it waits in an array, nor its index.
_STRUCK_OFF = Outcome(Cause.ENGINE_CANCELLED, detail="it was cancelled while it waited in Slurm")
# Its controller saves jobs some seconds after it has taken them, and a crash loses those.
_FORGOTTEN = Over(None, if_unbegun=Outcome(Cause.WITHDRAWN))

# A tag, and an index if it is an array's. Not an id: a controller that has lost its state repeats those.
Key = tuple[str, int | None]


class Slurm:
    def __init__(self, route: Route, commands: Commands) -> None:
        self._route, self._commands = route, commands
        self._has_accounting = False

    async def inspect(self) -> Abilities:
        found = await self._configuration()
        return Abilities(found.version, found.largest_array)

    async def _configuration(self) -> site.Configuration:
        try:
            sbatch.check(self._route)
            found = site.read_configuration(await self._ask(("scontrol", *site.SHOW_CONFIG)))
        except (sbatch.Inexpressible, Unreadable) as error:
            raise Outage(str(error)) from error
        self._has_accounting = found.has_accounting
        return found

    def compose(self, batch: Batch) -> Letter:
        grant, tasks = batch.attempts[0].grant, len(batch.attempts)
        try:
            options = sbatch.arguments(
                self._route,
                grant,
                tag=batch.tag,
                tasks=tasks,
                directory=str(batch.directory),
                log=SLURM_LOG,
                notify=batch.job.spec.warn_before_kill,
            )
        except sbatch.Inexpressible as error:
            raise Rejected(str(error)) from error
        return Letter(("sbatch", *options, SCRIPT), compose_wrapper(batch, self._route))

    async def submit(self, batch: Batch, letter: Letter) -> list[Ticket]:
        answer = await self._commands(letter.argv, [batch.job.id], batch.directory)
        if answer.code == 0 and (job := sbatch.job_id(answer.stdout)) is not None:
            return _tickets(batch, job)
        complaint = _complaint("sbatch", answer)
        if sbatch.is_full(answer.stderr):
            raise Crowded(complaint)
        # If it was killed, or gave no id or no reason, the job may be there.
        if answer.code <= 0 or not answer.stderr.strip() or sbatch.may_pass(answer.stderr):
            raise Outage(complaint)
        raise Rejected(complaint)

    async def find(self, batch: Batch) -> list[Ticket]:
        named = f"--name={batch.tag}"
        rows = await self._queue([batch], named)
        if not rows:
            # A day earlier, in case the clocks or the zones differ.
            since = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(batch.job.submitted_at - _DAY))
            rows = await self._history([batch], named, f"--starttime={since}")
        return _tickets(batch, min(row.job for row in rows)) if rows else []

    async def look(self, tickets: Sequence[Ticket]) -> dict[AttemptId, Sighting]:
        if not tickets:
            return {}
        keyed = {_key(ticket): ticket for ticket in tickets}
        rows = _index(await self._queue(ticket.batch for ticket in tickets))
        gone = [ticket for key, ticket in keyed.items() if key not in rows]
        ids = sorted({ticket.engine_id.partition("_")[0] for ticket in gone})
        for start in range(0, len(ids), _IDS_AT_ONCE):
            wanted = "--jobs=" + ",".join(ids[start : start + _IDS_AT_ONCE])
            past = await self._history((ticket.batch for ticket in gone), wanted)
            # The database may lag behind the controller, whose word counts.
            rows = _index(row for row in past if row.stage is Stage.ENDED) | rows
        known = {tag for tag, _ in rows}
        is_any_unknown = any(tag not in known for tag, _ in keyed)
        booted_at = (await self._configuration()).booted_at if is_any_unknown else 0
        sightings: dict[AttemptId, Sighting] = {}
        for (tag, index), ticket in keyed.items():
            if tag not in known:
                # Slurm's time is cut to whole seconds.
                has_restarted = booted_at + 1 > ticket.batch.attempts[index or 0].started_at
                sightings[ticket.attempt] = _FORGOTTEN if has_restarted else Over(None)
            elif (tag, index) not in rows:
                sightings[ticket.attempt] = Over(None, if_unbegun=_STRUCK_OFF)
            elif sighting := _sighting(ticket, index or 0, rows[tag, index]):
                sightings[ticket.attempt] = sighting
        return sightings

    async def cancel(self, tickets: Sequence[Ticket]) -> None:
        await self._act(("scancel",), [each for each in tickets if not each.batch.job.spec.warn_before_kill])
        # Slurm would allow only its own KillWait, so the wrapper of a job with -notify is told to end it.
        warned = [each for each in tickets if each.batch.job.spec.warn_before_kill]
        for options in ("--state=PENDING",), ("--full", "--signal=CONT"), ("--batch", "--signal=USR2"):
            await self._act(("scancel", *options), warned)

    async def release(self, tickets: Sequence[Ticket]) -> None:
        await self._act(("scontrol", "release"), tickets)

    async def suspend(self, tickets: Sequence[Ticket], *, suspended: bool) -> None:
        # `scontrol suspend` is for Slurm's operators only. The first call reaches what srun has started, and
        # the second the wrapper, which passes it on. One CONT with --full leaves such a job stopped.
        await self._act(("scancel", f"--signal={'STOP' if suspended else 'CONT'}"), tickets)
        await self._act(("scancel", "--batch", f"--signal={'TSTP' if suspended else 'CONT'}"), tickets)

    async def _act(self, command: Sequence[str], tickets: Sequence[Ticket]) -> None:
        for start in range(0, len(tickets), _IDS_AT_ONCE):
            some = tickets[start : start + _IDS_AT_ONCE]
            ids = jobs.compressed([ticket.engine_id for ticket in some])
            answer = await self._run((*command, *ids), (ticket.batch for ticket in some))
            # Not by its exit code, which differs between versions both for an outage and for an ended job.
            if answer.code < 0 or any(map(sbatch.may_pass, answer.stderr.splitlines())):
                raise Outage(_complaint(command[0], answer))

    async def _queue(self, batches: Iterable[Batch], *filters: str) -> list[Row]:
        tagged = {batch.tag: batch for batch in batches}
        try:
            return list(jobs.read_squeue(await self._ask((*jobs.SQUEUE, *filters), tagged.values()), tagged))
        except Unreadable as error:
            raise Outage(str(error)) from error

    async def _history(self, batches: Iterable[Batch], *filters: str) -> list[Row]:
        """It only adds to what the wrappers' files say, so jobs do not wait for a database that is down."""
        if self._has_accounting:
            tagged = {batch.tag: batch for batch in batches}
            with suppress(Outage, Unreadable):
                return jobs.read_sacct(await self._ask((*jobs.SACCT, *filters), tagged.values()), tagged)
        return []

    async def _ask(self, argv: Sequence[str], batches: Collection[Batch] = ()) -> str:
        answer = await self._run(argv, batches)
        # In a federation, squeue succeeds with what the clusters that it reached have said.
        if answer.code or any(map(sbatch.may_pass, answer.stderr.splitlines())):
            raise Outage(_complaint(argv[0], answer))
        return answer.stdout

    async def _run(self, argv: Sequence[str], batches: Iterable[Batch]) -> Answer:
        if cluster := sbatch.cluster_of(sbatch.directives(self._route.directives)):
            argv = (argv[0], f"--clusters={cluster}", *(word for word in argv[1:] if word != "--federation"))
        return await self._commands(argv, sorted({batch.job.id for batch in batches}))


def _tickets(batch: Batch, job: int) -> list[Ticket]:
    if len(batch.attempts) == 1:
        return [Ticket(batch, batch.attempts[0].id, str(job))]
    return [Ticket(batch, attempt.id, f"{job}_{index}") for index, attempt in enumerate(batch.attempts)]


def _key(ticket: Ticket) -> Key:
    _, is_array, index = ticket.engine_id.partition("_")
    return ticket.batch.tag, int(index) if is_array else None


def _index(rows: Iterable[Row]) -> dict[Key, list[Row]]:
    found: dict[Key, list[Row]] = {}
    for row in rows:
        for index in row.indexes or (None,):
            found.setdefault((row.tag, index), []).append(row)
    return found


def _sighting(ticket: Ticket, index: int, rows: list[Row]) -> Sighting | None:
    # There are two if a slow controller took a batch again. The twin that lost the claim ends at once.
    row = max(rows, key=lambda row: (row.stage.value, (row.ended_at or 0) - (row.started_at or 0)))
    if row.stage is Stage.WAITING:
        return Standing(row.id_of(index), row.reason or row.state.capitalize(), row.held)
    allocation = None
    if row.started_at:
        hosts = ((row.host, ticket.batch.attempts[index].grant.slots),) if row.host else ()
        allocation = Allocation(row.id_of(index), row.started_at, hosts)
    return Over(row.outcome, allocation, row.ended_at, row.usage) if row.stage is Stage.ENDED else allocation


def _complaint(program: str, answer: Answer) -> str:
    lines = (line.removeprefix(f"{program}: ").removeprefix("error: ") for line in answer.stderr.splitlines())
    words = "; ".join(dict.fromkeys(filter(None, lines)))
    return f"{program}: {words}" if words else f"{program} ended with {answer.code} and gave no usable answer"
