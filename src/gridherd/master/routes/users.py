"""One user's process for one route of a system cluster. It is believed only about that user's attempts."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from msgspec.structs import replace

from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_route_user_joined
from gridherd.master.deputies.summoning import Station
from gridherd.master.engine import Engine
from gridherd.master.routes.restarts import FIRST_PAUSE, Restarts
from gridherd.model import plausibility
from gridherd.model.attempts import AttemptId
from gridherd.model.codec import decode, encode
from gridherd.model.hosts import (
    Acknowledge,
    Briefing,
    Configure,
    DeputyKind,
    Describe,
    Ended,
    Forget,
    Health,
    Hello,
    Instruction,
    Kill,
    Launch,
    Refuse,
    Report,
    ToHost,
    Welcome,
)
from gridherd.model.settings import Route
from gridherd.spool.database import CommitFailed

IDLE_SECONDS = 60.0
LONGEST_PAUSE = 10.0
LONGEST_LINE = 2**26

log = logging.getLogger(__name__)


class Talk:
    """The link to a route's process."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def send(self, value: Briefing | list[ToHost]) -> None:
        if not self._writer.is_closing():
            self._writer.write(f"{encode(value)}\n".encode())

    async def hear(self) -> bytes:
        """Raises OSError or ValueError."""
        # What is buffered would be read without a pause, and a flood must not hold up the loop.
        await asyncio.sleep(0)
        await self._writer.drain()
        if not (line := await self._reader.readline()).endswith(b"\n"):
            raise ConnectionResetError("its process has ended")
        return line


@asynccontextmanager
async def talk_with(
    engine: Engine, station: Station, briefing: Briefing
) -> AsyncIterator[tuple[Talk, Hello]]:
    """Start a route's process, and greet it. Raises OSError or ValueError."""
    link = await engine.deputies.summon(DeputyKind.ROUTE, station, briefing.route)
    reader, writer = await asyncio.open_unix_connection(sock=link, limit=LONGEST_LINE)
    try:
        (talk := Talk(reader, writer)).send(briefing)
        hello = decode(await talk.hear(), Hello)
        if hello.token and not engine.spool.welcomes(hello.token):
            talk.send([Refuse(why := "it belongs to another spool, or to a later state of this one")])
            raise ValueError(f"its ledger is refused, as {why}")
        if (route := engine.state.settings.all(Route).get(briefing.route)) is None:
            raise ValueError("the route has been removed")
        talk.send([Welcome(engine.spool.token, engine.spool.epoch), Configure(route)])
        yield talk, hello
    finally:
        writer.transport.abort()


class RouteUser:
    """Its process runs while the user has attempts on the route, and for a while after."""

    def __init__(self, engine: Engine, station: Station, briefing: Briefing) -> None:
        self._engine, self._station, self._briefing, self._route = engine, station, briefing, briefing.route
        self._talk: Talk | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._described: dict[int, Describe] = {}
        # Those that its process may know of, and whose ends are not acknowledged.
        self._open: set[AttemptId] = set()

    def attend(self) -> None:
        if self._keeper is None or self._keeper.done():
            self._keeper = asyncio.create_task(self._keep())

    def dismiss(self) -> None:
        if self._keeper:
            self._keeper.cancel()

    def instruct(self, instructions: list[Instruction], jobs: dict[int, Describe]) -> None:
        """Without a process they are dropped, as its `Hello` will bring them about again."""
        self.attend()
        messages: list[ToHost] = []
        for instruction in instructions if self._talk else ():
            if isinstance(instruction, Launch):
                self._open.add(id := instruction.attempt.id)
                if self._described.get(id.job) is not jobs[id.job]:
                    self._described[id.job] = jobs[id.job]
                    messages.append(jobs[id.job])
            elif isinstance(instruction, Acknowledge):
                self._open.discard(instruction.attempt)
            messages.append(instruction)
        self.tell(messages)

    def forget(self, job: int) -> None:
        if self._described.pop(job, None):
            self.tell([Forget(job)])

    def tell(self, messages: list[ToHost]) -> None:
        if self._talk and messages:
            self._talk.send(messages)

    async def _keep(self) -> None:
        restarts = Restarts(LONGEST_PAUSE, steady_after=IDLE_SECONDS)
        while True:
            try:
                await self._converse()
                return
            except (OSError, ValueError, CommitFailed) as error:
                log.warning("route %s, for %s: %r", self._route, self._station.user, str(error)[:500])
                if restarts.pause > 4 * FIRST_PAUSE:
                    self._explain(str(error))
            finally:
                self._talk = None
            if restarts.pause == LONGEST_PAUSE and not self._running():
                return
            await restarts.wait()

    async def _converse(self) -> None:
        """Return once it has been idle."""
        async with talk_with(self._engine, self._station, self._briefing) as (talk, hello):
            self._talk, self._described, self._open = talk, {}, set(hello.attempts)
            own, (reports, acknowledgements) = self._running(), self._sorted(hello.reports)
            believed = replace(hello, attempts=tuple(own & self._open), reports=tuple(reports))
            on_route_user_joined(self._engine.state, self._route, own, believed, time.time())
            await self._settle(
                [*(Kill(id, at_once=True) for id in sorted(self._open - own)), *acknowledgements]
            )
            while True:
                try:
                    async with asyncio.timeout(IDLE_SECONDS):
                        line = await talk.hear()
                except TimeoutError:
                    if self._open or self._running():
                        continue
                    return
                await self._take(decode(line, list[Report | Health]))

    async def _take(self, messages: list[Report | Health]) -> None:
        reports, acknowledgements = self._sorted(m for m in messages if not isinstance(m, Health))
        on_reports(self._engine.state, self._route, reports, time.time())
        for message in messages:
            # It may be this user's alone, so it does not close the route.
            if isinstance(message, Health) and message.trouble:
                self._explain(message.trouble)
        await self._settle(acknowledgements)

    async def _settle(self, instructions: list[Instruction]) -> None:
        """They are about attempts that are not, or no longer, its own. Their ends may not be stored yet."""
        self._engine.state.changes.checks_epoch |= bool(instructions)
        self._engine.wake()
        await self._engine.commit()
        self.instruct(instructions, {})

    def _sorted(self, reports: Iterable[Report]) -> tuple[list[Report], list[Instruction]]:
        """Those to believe, and the answers to the others."""
        believed: list[Report] = []
        answers: list[Instruction] = []
        for report in reports:
            if self._is_own(report.attempt):
                believed += filter(None, [plausibility.believed(report)])
            elif isinstance(report, Ended):
                answers.append(Acknowledge(report.attempt))
        return believed, answers

    def _is_own(self, id: AttemptId) -> bool:
        state = self._engine.state
        if (attempt := state.attempt(id)) is None or attempt.host != self._route:
            return False
        return state.jobs[id.job].owner.uid == self._station.uid

    def _running(self) -> set[AttemptId]:
        host = self._engine.state.hosts.get(self._route)
        return set(filter(self._is_own, host.running)) if host else set()

    def _explain(self, why: str) -> None:
        for job in {id.job for id in self._running()}:
            tasks = self._engine.state.jobs[job].progress.unfinished
            self._engine.note_delay(job, tasks, f"route {self._route} waits: {why[:500]}")
