"""The master's handle on the couriers: the deputies that read and write users' files."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from gridherd.master.deputies.summoning import OWN, Deputies, Station, Unavailable
from gridherd.model.api.problems import Problem
from gridherd.model.codec import decode
from gridherd.model.hosts import DeputyKind
from gridherd.transfer import channel
from gridherd.transfer.channel import Failure, pack
from gridherd.wire.frames import HEADER_BYTES, frame

if TYPE_CHECKING:
    from gridherd.transfer.errands import Errand

# For one user on one host. Others wait their turn. Each is a process, and has buffers in the master.
MOST_ERRANDS = 64
IDLE_SECONDS = 60
_LONGEST_FAILURE = 10_000

Line = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Died(OSError):
    def __init__(self) -> None:
        super().__init__("the process that copies the files has died")


class _Courier:
    """Started when it is needed. Each errand has a link and a process of its own."""

    def __init__(self, deputies: Deputies, station: Station) -> None:
        self._deputies, self._station = deputies, station
        self._control: socket.socket | None = None
        self._starting = asyncio.Lock()
        self._last_failure: OSError | None = None
        self._idle: asyncio.TimerHandle | None = None
        self.turns = asyncio.Semaphore(MOST_ERRANDS)

    async def open_link(self) -> socket.socket:
        control = await self._connect()
        if self._station == OWN:
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(control, [b"e"], [theirs.fileno()])
            return ours
        if self._idle:
            self._idle.cancel()
        # The errands under way go on without it.
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, control.close)
        try:
            return await self._deputies.await_call(
                self._station,
                lambda ticket: control.sendall(f"{ticket}\n".encode()),
                lambda: _is_open(control),
            )
        except OSError:
            control.close()
            raise Unavailable(f"{self._deputies.name_of(self._station)} does not answer") from None

    async def _connect(self) -> socket.socket:
        failed_before = self._last_failure
        async with self._starting:
            # Those who have waited for one failed start need not each sit through another.
            if self._last_failure and self._last_failure is not failed_before:
                raise self._last_failure.with_traceback(None)
            if self._control is None or not _is_open(self._control):
                try:
                    self._control = await self._deputies.summon(DeputyKind.COURIER, self._station)
                except OSError as error:
                    self._last_failure = error
                    raise
                self._control.setblocking(False)
            return self._control


class Couriers:
    """Its methods raise `Unavailable` if the errand is to be tried again later."""

    def __init__(self, deputies: Deputies) -> None:
        self._deputies = deputies
        self._couriers: dict[Station, _Courier] = {}

    @asynccontextmanager
    async def sent_on(self, station: Station, errand: Errand) -> AsyncIterator[Line]:
        """Raises OSError."""
        if (courier := self._couriers.get(station)) is None:
            courier = self._couriers[station] = _Courier(self._deputies, station)
        async with courier.turns:
            reader, writer = await asyncio.open_unix_connection(
                sock=await courier.open_link(), limit=channel.CHUNK_BYTES // 2
            )
            try:
                writer.write(frame(channel.ERRAND, pack(errand)))
                yield reader, writer
            finally:
                writer.transport.abort()

    async def ask(
        self, station: Station, errand: Errand, take: Callable[[bytes], Awaitable[None]] | None = None
    ) -> Failure | None:
        """`take` is given what the courier sends. Raises OSError."""
        async with self.sent_on(station, errand) as (reader, _):
            return await outcome_on(reader, take)

    async def run(self, station: Station, errand: Errand) -> Failure | None:
        """For an errand that has no porter."""
        return await self._judged(self.ask(station, errand))

    async def copy(self, source: Station, target: Station, errand: Errand) -> Failure | None:
        """The errand has both halves, and each is done at its own station."""
        if self._deputies.is_same_place(source, target):
            return await self.run(target, errand)
        return await self._judged(self._relay(source, target, errand))

    async def _relay(self, source: Station, target: Station, errand: Errand) -> Failure | None:
        halves: dict[Station, Errand] = {
            source: {"send": errand["send"]},
            target: {"receive": errand["receive"]},
        }
        async with AsyncExitStack() as stack:
            # Always in one order, or copies in opposite directions could wait for each other's turns.
            lines = {
                at: await stack.enter_async_context(self.sent_on(at, halves[at])) for at in sorted(halves)
            }
            (sent, _), (answers, receiver) = lines[source], lines[target]
            kind = payload = b""
            while kind != channel.END:
                kind, payload = await next_frame(sent)
                if receiver.is_closing():
                    raise Died
                receiver.write(frame(kind, payload))
                await receiver.drain()
            await next_frame(answers)
            receiver.write(frame(channel.COMMIT, b""))
            receivers_failure = await outcome_on(answers, None)
            return _failure_in(payload) or receivers_failure

    async def _judged(self, work: Awaitable[Failure | None]) -> Failure | None:
        try:
            return await work
        except Unavailable:
            raise
        except OSError as error:
            # Its host may have gone down, which is no fault of the job's.
            if self._deputies.is_system:
                raise Unavailable(str(error)) from None
            if isinstance(error, Died):
                return Failure(str(error), 0)
            return Failure.of("starting a process to copy the files", error)


@contextmanager
def couriers_problems() -> Iterator[None]:
    """A caller cannot wait for a courier as a job can, and is told to try again."""
    try:
        yield
    except ConnectionError:
        raise
    except OSError as error:
        raise Problem(503, "files_unavailable", str(error)) from None


async def next_frame(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    try:
        header = await reader.readexactly(HEADER_BYTES)
        if (size := int.from_bytes(header[1:])) > 4 * channel.CHUNK_BYTES:
            raise Died
        return header[:1], await reader.readexactly(size)
    except (asyncio.IncompleteReadError, ConnectionError):
        raise Died from None


async def outcome_on(
    reader: asyncio.StreamReader, take: Callable[[bytes], Awaitable[None]] | None
) -> Failure | None:
    while True:
        kind, payload = await next_frame(reader)
        if kind == channel.DONE or take is None:
            return _failure_in(payload)
        await take(payload)


async def size_on(reader: asyncio.StreamReader) -> int | None:
    """None if the courier has ended its errand without one."""
    kind, payload = await next_frame(reader)
    if kind == channel.SIZES and not (payload.isdigit() and len(payload) < 19):
        raise Died
    return int(payload) if kind == channel.SIZES else None


def _failure_in(payload: bytes) -> Failure | None:
    try:
        text, code = decode(payload, tuple[str, int]) if payload else ("", 0)
    except ValueError:
        raise Died from None
    return Failure(text[:_LONGEST_FAILURE], code if 0 <= code < 2**16 else 0) if payload else None


def _is_open(control: socket.socket) -> bool:
    """A courier says nothing on this link, so anything to read is its end."""
    try:
        control.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
