"""One run of a command: what the user typed, and the way back to their terminal."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from itertools import islice
from typing import TypeVar

from aiohttp import web

from gridherd.core.state import State
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.text import Clock
from gridherd.master.access.identity import Caller
from gridherd.master.engine import Engine
from gridherd.model.invocation import InputNeeded, Invocation
from gridherd.wire import frames

T = TypeVar("T")

CHUNK_BYTES = 2**16
# A submission takes a dozen steps of the loop, and with no pause would get only one between two turns.
PAUSE, PAUSE_EVERY = 0.001, 0.01
MAX_SETTINGS_BYTES = 2**20


class Call:
    def __init__(self, engine: Engine, request: web.Request, access: Caller, invocation: Invocation) -> None:
        self.engine = engine
        self.access = access
        self.caller = access.identity
        self.invocation = invocation
        self.clock = Clock(invocation)
        self._request = request
        self._stream: web.StreamResponse | None = None
        self._unsent = bytearray()
        # Output that follows it. It becomes one frame, as the command writes each by itself.
        self._printed = bytearray()
        self._next_pause = 0.0

    @property
    def app(self) -> web.Application:
        return self._request.app

    @property
    def has_replied(self) -> bool:
        return self._stream is not None

    @property
    def who(self) -> str:
        return f"{self.caller.user}@{self.invocation.host}"

    def read_file(self, path: str) -> str:
        content = self.invocation.read(path)
        if content.error:
            raise CommandError(f'error: error opening file "{path}" for reading: {content.error}')
        if len(content.text) > MAX_SETTINGS_BYTES:
            raise CommandError(f'error: "{path}" is larger than {MAX_SETTINGS_BYTES // 2**20} MiB')
        return content.text

    def edited(self, text: str) -> str:
        """The text after the user has had it in their editor."""
        if frames.EDITED not in self.invocation.files:
            raise InputNeeded(frames.EDITED, text)
        return self.read_file(frames.EDITED)

    def out(self, line: str) -> None:
        self.put(frames.STDOUT, line + "\n")

    def err(self, line: str) -> None:
        self.put(frames.STDERR, line + "\n")

    def put(self, kind: bytes, text: str) -> None:
        if kind == frames.STDOUT:
            self._printed += frames.to_bytes(text)
        else:
            self._frame_printed()
            self._unsent += frames.frame(kind, frames.to_bytes(text))

    def discard(self) -> None:
        self._unsent.clear()
        self._printed.clear()

    async def out_all(self, pieces: Iterable[str]) -> None:
        """Send a listing of any length, and let other commands in as it goes."""
        chunk: list[str] = []
        size = 0
        for piece in pieces:
            chunk.append(piece)
            size += len(piece)
            if size >= CHUNK_BYTES:
                self.put(frames.STDOUT, "".join(chunk))
                chunk, size = [], 0
                await self.flush_if_full()
        self.put(frames.STDOUT, "".join(chunk))
        await self.flush_if_full()

    async def in_turns(self, items: Iterable[T], size: int) -> AsyncIterator[list[T]]:
        """Take so many at a time. In between, what was changed is committed and other commands get in."""
        state, remaining = self.engine.state, iter(items)
        while turn := list(islice(remaining, size)):
            yield turn
            if len(turn) == size:
                await self.let_others_in(state)

    async def let_others_in(self, state: State) -> None:
        """`state` is the one that the caller goes on with."""
        await self.engine.commit()
        await self._let_others_in()
        self.engine.require_current(state)

    async def flush_if_full(self) -> None:
        if len(self._unsent) + len(self._printed) >= CHUNK_BYTES:
            await self.engine.commit()
            await self.flush()
            await self._let_others_in()

    async def _let_others_in(self) -> None:
        if time.monotonic() >= self._next_pause:
            await asyncio.sleep(PAUSE)
            self._next_pause = time.monotonic() + PAUSE_EVERY

    async def flush(self) -> None:
        """Send what has been put so far. It must tell only of what is committed."""
        if self._stream is None:
            self._stream = web.StreamResponse()
            await self._stream.prepare(self._request)
        self._frame_printed()
        chunk, self._unsent = self._unsent, bytearray()
        await self._stream.write(chunk)

    async def finish(self) -> web.StreamResponse:
        if self._stream is None:
            self._frame_printed()
            return web.Response(body=self._unsent)
        await self.flush()
        return self._stream

    def _frame_printed(self) -> None:
        if self._printed:
            self._unsent += frames.frame(frames.STDOUT, bytes(self._printed))
            self._printed.clear()
