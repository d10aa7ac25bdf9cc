"""A whole master in the benchmark's own process, with its spool on disk and hosts that start no process."""

import asyncio
import gc
import json
import os
import secrets
import time
from collections.abc import Iterable
from typing import Any

import aiohttp
from msgspec.structs import replace

from gridherd.core.admission import Submit, on_submit
from gridherd.core.links import Link
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.master.access.accounts import identify
from gridherd.master.access.connections import CONNECTIONS, Limits
from gridherd.master.app import make_app, make_runner
from gridherd.master.engine import Engine
from gridherd.master.office import Office
from gridherd.model.attempts import AttemptId, Cause, Outcome, Result
from gridherd.model.codec import encode
from gridherd.model.hosts import Ended, Hello, HostFacts, Report, Welcome
from gridherd.model.invocation import FileContent, Invocation
from gridherd.model.spec import Identity, JobSpec
from gridherd.spool.store import Spool
from gridherd.wire import frames, questions
from gridherd.wire.clock import uptime
from gridherd.wire.home import Home
from gridherd.wire.sockets import bind_for_all

OWNER = identify(os.geteuid(), os.getegid())


class DeafLink(Link):
    def send(self, messages: object) -> None:
        pass


def spec_of(options: str) -> JobSpec:
    return parse_qsub(Invocation((*options.split(), "-b", "y", "job"), directory="/"), (), time.time()).spec


class Master:
    def __init__(self, directory: str) -> None:
        self.home = Home(directory)

    async def start(self) -> None:
        """The collector is set as in `gridherd.master.__main__`."""
        gc.disable()
        self.engine = Engine(Office(Spool(self.home.spool)), self.home)
        self._runner = make_runner(app := make_app(self.engine, Limits()))
        await self._runner.setup()
        assert self._runner.server
        self._server = await app[CONNECTIONS].serve_socket(
            bind_for_all(self.home.socket), self._runner.server
        )
        self._running = asyncio.create_task(self.engine.run())
        self._http = aiohttp.ClientSession("http://master", connector=aiohttp.UnixConnector(self.home.socket))
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        await self.turn()

    async def stop(self) -> None:
        await self._http.close()
        self._running.cancel()
        self._server.close()
        await self._runner.cleanup()
        await self.engine.close()

    async def turn(self) -> None:
        """One pass and one commit."""
        self.engine.wake()
        await self.engine.commit()

    async def settle(self) -> None:
        """Also the passes that a long one leaves its rest to."""
        state, running = self.engine.state, -1
        while running != (running := len(state.bookings)) or state.unjudged:
            await self.turn()
            await self.turn()

    async def join(self, count: int, slots: int) -> None:
        engine = self.engine
        for _ in range(count):
            facts = HostFacts(f"node{len(engine.state.hosts)}", slots, slots << 31, "lx-amd64", disk=2**45)
            welcome = Welcome(engine.spool.token, engine.spool.epoch)
            engine.links.join(
                engine.state, DeafLink(), Hello(facts, 0, "boot"), welcome, time.time(), uptime()
            )
        engine.watch_hosts_soon()
        await self.settle()

    async def fill(self, specs: Iterable[JobSpec], owners: Iterable[Identity] | None = None) -> None:
        """Straight into the core, which is much quicker than a command for each."""
        each = iter(owners or ())
        for spec in specs:
            event = Submit(replace(spec), next(each, OWNER), secrets.token_hex(8))
            on_submit(self.engine.state, event, time.time())
        await self.settle()

    async def end(self, attempts: Iterable[AttemptId], code: int = 0) -> None:
        """In one turn."""
        state, result = self.engine.state, Result(Outcome(Cause.FINISHED, code))
        by_host: dict[str, list[Report]] = {}
        for id in attempts:
            attempt = state.attempt(id)
            assert attempt
            by_host.setdefault(attempt.host, []).append(Ended(id, result))
        for host, reports in by_host.items():
            self.engine.links.hear(state, host, [*reports], time.time(), uptime())
        await self.turn()

    async def end_singly(self, count: int) -> None:
        for _ in range(count):
            await self.end([next(iter(self.engine.state.bookings))])

    async def drain(self) -> None:
        """Run all that can run."""
        while self.engine.state.bookings:
            await self.end(self.engine.state.bookings)

    async def run(self, line: str, files: dict[str, str] | None = None, **environment: str) -> str:
        """Return what the command prints. It must succeed."""
        name, *arguments = line.split()
        contents = {path: FileContent(text) for path, text in (files or {}).items()}
        call = Invocation(tuple(arguments), secrets.token_hex(8), "/", "node0", environment, files=contents)
        while True:
            said = _frames_in(await self._send("POST", f"/internal/commands/{name}", encode(call)))
            if frames.NEED_ANSWERS not in said:
                assert said.get(frames.EXIT) == "0", (line[:200], str(said)[:1000])
                return said.get(frames.STDOUT, "")
            key, *asked = said[frames.NEED_ANSWERS].split("\0")
            call.answers[key] = list(map(questions.answer, asked))

    async def get(self, path: str) -> bytes:
        return await self._send("GET", f"/v1/{path}", None)

    async def post(self, path: str, body: object = None) -> Any:
        return json.loads(await self._send("POST", f"/v1/{path}", None if body is None else json.dumps(body)))

    async def _send(self, method: str, path: str, body: str | None) -> bytes:
        async with self._http.request(method, path, data=body and body.encode()) as response:
            answer = await response.read()
        assert response.ok, (path, answer[:1000])
        return answer


def _frames_in(reply: bytes) -> dict[bytes, str]:
    payloads, at = dict[bytes, list[bytes]](), 0
    while at < len(reply):
        start = at + frames.HEADER_BYTES
        kind, at = reply[at : at + 1], start + int.from_bytes(reply[at + 1 : start])
        payloads.setdefault(kind, []).append(reply[start:at])
    return {kind: frames.to_text(b"".join(parts)) for kind, parts in payloads.items()}
