"""Writes one usage record for each run, exactly once.

A collector may take a file the moment it appears, so the directory cannot tell what has been written.
The history is the queue, and a batch takes four steps:

1. Its files are written to the hidden `Tray`, and synced.
2. The spool notes that they are staged.
3. Each is renamed into the directory.
4. The spool notes that they are written.

After a crash before 2, none was seen, and the tray is filled again. After 2, a file is in the tray exactly
if it has not been seen, since one rename changes both.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from aiohttp import web

from gridherd.dialects.gratia import DECLARATION, record_xml
from gridherd.master.engine import EVERY_JOB, Engine
from gridherd.master.usage.tray import Tray
from gridherd.model.api.usage import RunsWanted, usage_record
from gridherd.spool.database import CommitFailed
from gridherd.spool.usage import Mark, moving_batch

T = TypeVar("T")

# Runs that end within this many seconds share their syncs.
PAUSE = 0.1
RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # A directory that hangs must hold up no thread that other work needs.
        self._thread = ThreadPoolExecutor(1, "usage")
        self.trouble: str | None = None

    async def run(self) -> None:
        while True:
            while not self._engine.state.settings.site.usage_records:
                self.trouble = None
                await self._engine.reconfigured.wait()
            with self._engine.watching(EVERY_JOB) as changed:
                try:
                    await self.catch_up()
                except (OSError, CommitFailed) as error:
                    self._note(str(error))
                    await asyncio.sleep(RETRY_SECONDS)
                else:
                    self._note(None)
                    await changed.wait()
                    await asyncio.sleep(PAUSE)

    async def catch_up(self) -> None:
        engine, usage = self._engine, self._engine.spool.usage
        await engine.commit()
        cluster = await engine.read(usage.cluster_id)
        while (mark := await engine.read(usage.mark)) and (where := engine.state.settings.site.usage_records):
            if mark.staged > mark.written:
                await self._resume(
                    mark,
                    Tray(mark.directory, cluster, engine.spool.epoch),
                    is_current=mark.directory == where,
                )
            elif mark.written < (last := await engine.read(usage.last)):
                await self._write(mark, last, where, cluster)
            else:
                return

    async def _write(self, mark: Mark, last: int, directory: str, cluster: str) -> None:
        runs, end = await self._engine.read(self._engine.spool.usage.runs, RunsWanted(), last, mark.written)
        tray = Tray(directory, cluster, self._engine.spool.epoch)
        staged = Mark(mark.written, end or last, directory)

        def fill() -> list[int]:
            return tray.fill(
                (position, DECLARATION + record_xml(usage_record(cluster, job, past)))
                for position, job, past in runs.decoded()
            )

        positions = await self._on_disk(fill)
        await self._move(mark, staged)
        await self._show(staged, tray, positions)

    async def _resume(self, mark: Mark, tray: Tray, *, is_current: bool) -> None:
        try:
            positions = await self._on_disk(tray.holds)
        except FileNotFoundError:
            # It may only be unmounted.
            if is_current:
                raise
            positions = None
        if positions is None:
            log.warning("the staged usage records in %s are gone, and are written again", mark.directory)
            await self._move(mark, Mark(mark.written, mark.written))
        else:
            await self._show(mark, tray, positions)

    async def _show(self, mark: Mark, tray: Tray, positions: list[int]) -> None:
        count, error = await self._on_disk(tray.show, positions)
        # The renames have happened, so writing them again because this fails would make doubles.
        with suppress(OSError):
            await self._on_disk(tray.sync)
        if error:
            shown = positions[count] - 1
            # If someone has removed the file, it and the rest must be staged again.
            is_gone = isinstance(error, FileNotFoundError)
            await self._move(mark, Mark(shown, shown if is_gone else mark.staged, mark.directory))
            raise error
        await self._move(mark, Mark(mark.staged, mark.staged))
        await self._on_disk(tray.put_away)

    async def _move(self, old: Mark, new: Mark) -> None:
        """A commit that failed may be on the disk anyway, so the tray is not touched until one works."""
        while True:
            try:
                return await self._engine.read(self._engine.spool.commit, moving_batch(old, new))
            except CommitFailed as failure:
                self._note(str(failure))
                await asyncio.sleep(RETRY_SECONDS)

    async def _on_disk(self, work: Callable[..., T], *arguments: object) -> T:
        await self._engine.office.confirm()
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def _note(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            log.error("usage records wait in the spool: %s", trouble)
        elif self.trouble and not trouble:
            log.info("usage records are written again")
        self.trouble = trouble


RECORDER = web.AppKey("recorder", Recorder)
