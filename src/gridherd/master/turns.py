"""Fair turns on the master's loop and threads, so that no user's requests hold up the others'.

A request runs in *steps*, from one `await` that suspends it to the next. Each step is timed and charged to
its user. Once their steps have had a slice of time, all their requests wait in one line through a pause.
So a thousand requests get no more of the loop than one does, and one that only waits costs nothing.
"""

import asyncio
import threading
import time
import types
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, ParamSpec, TypeVar

from gridherd.core.condor.ads import OUT_OF_TIME

T = TypeVar("T")
P = ParamSpec("P")

# In seconds.
SLICE = 0.01
# Enough for a newcomer to connect and be noticed.
LEAST_PAUSE = 0.002
# Another user counts as wanting the loop for this long after a step of theirs.
RECENTLY = 0.25
# A constraint that would keep the loop for longer is refused.
LONGEST_STEP = 3.0

_LINE: ContextVar["_Line | None"] = ContextVar("line", default=None)


class Turns:
    def __init__(self) -> None:
        self._lines: dict[int, _Line] = {}
        # The latest step of each of the last two users who had one.
        self._latest: list[tuple[_Line | None, float]] = [(None, 0), (None, 0)]
        self.step_began: float | None = None

    async def take(self, uid: int, work: Awaitable[T]) -> T:
        """Do it, and all that it hands to `FairThreads` or `in_turn`, in this user's turns."""
        if uid not in self._lines:
            self._lines[uid] = _Line(self)
        line, deadline = _LINE.set(self._lines[uid]), OUT_OF_TIME.set(self._is_overdue)
        try:
            return await self._lines[uid].stepping(work)
        finally:
            _LINE.reset(line)
            OUT_OF_TIME.reset(deadline)

    def note_step(self, line: "_Line", now: float) -> None:
        other, last = self._latest
        self._latest = [other if last[0] is line else last, (line, now)]

    def pause_after(self, used: float, now: float) -> float:
        """As long as they had, if anyone else is about or may have been kept out."""
        is_contested = now - used - self._latest[0][1] < RECENTLY or used > RECENTLY
        return used if is_contested else max(used / 10, LEAST_PAUSE)

    def _is_overdue(self) -> bool:
        return self.step_began is not None and time.monotonic() - self.step_began > LONGEST_STEP


async def in_turn(work: Awaitable[T]) -> T:
    """For a task of its own that a request starts."""
    return await (line.stepping(work) if (line := _LINE.get()) else work)


class _Line:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._used = self._last_step = 0.0
        self._is_paused = False

    @types.coroutine
    def stepping(self, work: Awaitable[T]) -> Generator[Any, None, T]:
        steps = work.__await__()
        # To the work, a cancellation during its wait here comes at the `await` where it stands.
        thrown: BaseException | None = None
        while True:
            try:
                if thrown is None and (self._is_paused or self._waiting):
                    yield from self._wait().__await__()
            except asyncio.CancelledError as cancellation:
                thrown = cancellation
            self._turns.step_began = began = time.monotonic()
            try:
                awaited = steps.send(None) if thrown is None else steps.throw(thrown)
            except StopIteration as end:
                result: T = end.value
                return result
            finally:
                self._charge(began)
            try:
                thrown = None
                yield awaited
            except BaseException as error:
                thrown = error

    async def _wait(self) -> None:
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        finally:
            # The rest are taken off when they come to the front.
            if self._waiting and self._waiting[0] is turn:
                self._waiting.popleft()

    def _charge(self, began: float) -> None:
        now, self._turns.step_began = time.monotonic(), None
        self._turns.note_step(self, now)
        # Time in which they asked for nothing was a pause too.
        self._used = max(self._used - (began - self._last_step) / 10, 0) + now - began
        self._last_step = now
        if self._used >= SLICE and not self._is_paused:
            self._is_paused = True
            asyncio.get_running_loop().call_later(self._turns.pause_after(self._used, now), self._resume)
            self._used = 0
        self._call_next()

    def _resume(self) -> None:
        self._is_paused = False
        self._call_next()

    def _call_next(self) -> None:
        """One at a time: to wake them all would cost by their number."""
        while self._waiting and self._waiting[0].cancelled():
            self._waiting.popleft()
        if self._waiting and not self._is_paused and not self._waiting[0].done():
            self._waiting[0].set_result(None)


class FairThreads(ThreadPoolExecutor):
    """Of one user's calls, only so many at a time are ahead of anyone else's."""

    def __init__(self, threads: int, name: str, *, each: int) -> None:
        super().__init__(threads, name)
        self._each, self._lock = each, threading.Lock()
        self._held_back: dict[_Line, deque[tuple[Future[Any], Callable[[], object]]]] = {}
        self._ahead: Counter[_Line] = Counter()

    def submit(self, call: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> Future[T]:
        if (line := _LINE.get()) is None:
            return super().submit(call, *arguments, **keywords)
        result = Future[T]()
        with self._lock:
            self._held_back.setdefault(line, deque()).append((result, partial(call, *arguments, **keywords)))
            self._let_ahead(line)
        return result

    def _let_ahead(self, line: _Line) -> None:
        if self._ahead[line] < self._each and self._held_back[line]:
            self._ahead[line] += 1
            super().submit(self._run, line, *self._held_back[line].popleft())

    def _run(self, line: _Line, result: Future[Any], call: Callable[[], object]) -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(call())
            except BaseException as error:
                result.set_exception(error)
        with self._lock:
            self._ahead[line] -= 1
            self._let_ahead(line)
