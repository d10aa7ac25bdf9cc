"""The master's handle on the courier, and on the files that it keeps for procs in the cluster's directory."""

from __future__ import annotations

import asyncio
import os
import re
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import gridherd
from gridherd.core.state import State
from gridherd.model.changes import Changes
from gridherd.transfer import channel
from gridherd.transfer.channel import Failure, pack
from gridherd.wire.frames import HEADER_BYTES, frame

if TYPE_CHECKING:
    from gridherd.transfer.errands import Errand

# Others wait their turn. Each is a process, and has buffers in the master.
MOST_ERRANDS = 64
_BOOTSTRAP = "import sys; sys.path.append(sys.argv.pop()); from gridherd.transfer.courier import main; main()"
_STORE = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})")


class Courier:
    """Started when it is first needed. It runs as the cluster's owner, whose jobs all jobs are."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._turns = asyncio.Semaphore(MOST_ERRANDS)

    @asynccontextmanager
    async def sent_on(
        self, errand: Errand
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        """Raises OSError."""
        async with self._turns:
            ours, theirs = socket.socketpair()
            with theirs:
                socket.send_fds(self._connect(), [b"e"], [theirs.fileno()])
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=channel.CHUNK_BYTES // 2)
            try:
                writer.write(frame(channel.ERRAND, pack(errand)))
                yield reader, writer
            finally:
                writer.transport.abort()

    async def run(self, errand: Errand) -> Failure | None:
        """For an errand that has no porter."""
        try:
            async with self.sent_on(errand) as (reader, _):
                header = await reader.readexactly(HEADER_BYTES)
                return Failure.unpack(await reader.readexactly(int.from_bytes(header[1:])))
        except asyncio.IncompleteReadError:
            return Failure("the process that copies the files has died", 0)
        except OSError as error:
            return Failure.of("starting a process to copy the files", error)

    def _connect(self) -> socket.socket:
        if self._control and self._process and self._process.poll() is None:
            return self._control
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            arguments = str(theirs.fileno()), str(Path(gridherd.__file__).parent.parent)
            self._process = subprocess.Popen(
                [sys.executable, "-IS", "-X", "utf8", "-c", _BOOTSTRAP, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        control.setblocking(False)
        self._control = control
        return control


class Stores:
    """A directory for each proc that has spooled or saved files. It goes when the proc enters the history."""

    def __init__(self, directory: str, courier: Courier, state: State) -> None:
        self.directory, self._courier = directory, courier
        self._tasks: dict[int, set[int]] = {}
        # For the quota: the bytes of each job's stores, and the jobs that must be measured anew.
        self.sizes: dict[int, int] = {}
        self.changed: set[int] = set()
        # What open transactions hold of it, by uid.
        self.reserved: Counter[int] = Counter()
        self._removals: set[asyncio.Task[object]] = set()
        departed = []
        with suppress(FileNotFoundError):
            for match in filter(None, map(_STORE.fullmatch, os.listdir(directory))):
                id, task = int(match[1]), int(match[2]) + 1
                if (job := state.queued(id)) and task in job.queued:
                    self.use(id, task)
                else:
                    departed.append(self.path(id, task))
        self.remove(departed)

    def path(self, job: int, task: int) -> str:
        return f"{self.directory}/{job}.{task - 1}"

    def use(self, job: int, task: int) -> str:
        self._tasks.setdefault(job, set()).add(task)
        self.sizes.setdefault(job, 0)
        self.changed.add(job)
        return self.path(job, task)

    def has(self, job: int, task: int) -> bool:
        return task in self._tasks.get(job, ())

    def paths_of(self, job: int) -> list[str]:
        return [self.path(job, task) for task in self._tasks.get(job, ())]

    def forget(self, job: int) -> None:
        self._tasks.pop(job, None)
        self.sizes.pop(job, None)
        self.changed.discard(job)

    def follow(self, committed: Changes) -> None:
        for job in self._tasks.keys() & committed.procs.keys():
            tasks = self._tasks[job]
            departed = {
                task for task, proc in committed.procs[job].items() if proc.in_history and task in tasks
            }
            self.remove([self.path(job, task) for task in departed])
            tasks -= departed
            self.changed.add(job)
            if not tasks:
                self.forget(job)

    def remove(self, paths: list[str]) -> None:
        """If this fails, the next master tries again."""
        if paths:
            self._removals.add(task := asyncio.create_task(self._courier.run({"remove": paths})))
            task.add_done_callback(self._removals.discard)
