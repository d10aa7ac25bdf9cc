"""Keeps one process running for each route.

A process outlives a master that is killed, and links to the next. So its lock, and not a child's
exit, tells whether it is there.
"""

import asyncio
import logging
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gridherd.core.hosts import on_route_failure
from gridherd.master.engine import Engine
from gridherd.master.routes.keeping import keep_each_route
from gridherd.master.routes.restarts import Restarts
from gridherd.model.settings import Route
from gridherd.wire import pidfd
from gridherd.wire.daemon import READY, daemon_command, detached, last_words
from gridherd.wire.home import Home
from gridherd.wire.locks import holder_of, open_holder
from gridherd.wire.route_environment import environment_of, forget, known_routes, remember

LONGEST_PAUSE = 30.0

log = logging.getLogger(__name__)


class RouteKeeper:
    def __init__(self, engine: Engine, home: Home) -> None:
        self._engine = engine
        self._home = home

    async def run(self) -> None:
        # A changed one need not sit out its pause.
        await keep_each_route(self._engine, self._keep, self._on_change)

    def _on_change(self, name: str) -> None:
        self._note(name, None)
        if name not in self._engine.state.settings.all(Route):
            self._dismiss(name)

    def _dismiss(self, name: str) -> None:
        forget(self._home, name)
        with self._process(name) as process, suppress(ProcessLookupError):
            if process is not None:
                pidfd.send_signal(process, signal.SIGTERM)

    async def _keep(self, name: str) -> None:
        restarts = Restarts(LONGEST_PAUSE, steady_after=LONGEST_PAUSE)
        while True:
            began_at = time.time()
            try:
                # A start is not cut short, or a route that was removed meanwhile would be left running.
                is_new = await asyncio.shield(self._start(name))
                await self._outlive(name)
                # As when the master turns it away.
                if is_new and (host := self._engine.state.hosts.get(name)) and host.joined_at < began_at:
                    self._note(name, last_words(self._home.route_log(name)))
            except OSError as error:
                self._note(name, str(error))
            await restarts.wait()

    async def _start(self, name: str) -> bool:
        """Return whether a new process has said that it is ready."""
        answer = None
        if not holder_of(self._home.route_lock(name)):
            answer = await asyncio.to_thread(self._spawn, name)
            self._note(name, None if answer == READY else answer or last_words(self._home.route_log(name)))
        if name not in self._engine.state.settings.all(Route):
            self._dismiss(name)
        return answer == READY

    def _spawn(self, name: str) -> str:
        home = self._home
        if name not in known_routes(home):
            remember(home, name, os.environ)
        with open(home.route_log(name), "ab") as output:
            said = subprocess.run(
                detached(daemon_command("gridherd.routes", home.path, name)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=output,
                env=environment_of(home, name),
                start_new_session=True,
                check=False,
            )
        return os.fsdecode(said.stdout)

    async def _outlive(self, name: str) -> None:
        with self._process(name) as process:
            if process is None:
                return
            loop, ended = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(process, ended.set)
            try:
                await ended.wait()
            finally:
                loop.remove_reader(process)
        log.warning("the process of route %s has ended", name)

    @contextmanager
    def _process(self, name: str) -> Iterator[int | None]:
        """A descriptor of it, if it runs on this machine."""
        process = open_holder(self._home.route_lock(name))
        try:
            yield process
        finally:
            if process is not None:
                os.close(process)

    def _note(self, name: str, failure: str | None) -> None:
        if on_route_failure(self._engine.state, name, failure) and failure:
            log.error("route %s cannot start: %s", name, failure)
