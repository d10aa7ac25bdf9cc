"""The pauses before a process that keeps ending is started again."""

import asyncio
import time

FIRST_PAUSE = 0.1


class Restarts:
    """Each pause is twice the last, but a process that lasts `steady_after` seconds begins them afresh."""

    def __init__(self, longest: float, *, steady_after: float) -> None:
        self.pause = FIRST_PAUSE
        self._longest, self._steady_after = longest, steady_after
        self._began = time.monotonic()

    async def wait(self) -> None:
        was_steady = time.monotonic() - self._began > self._steady_after
        self.pause = FIRST_PAUSE if was_steady else min(self.pause * 2, self._longest)
        await asyncio.sleep(self.pause)
        self._began = time.monotonic()
