"""The master's handle on one user's scribe, which it starts when there is work and after a crash."""

import asyncio
import logging
import os
import pwd
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import gridherd
from gridherd.model.codec import Record, decode
from gridherd.model.events import Parcel

IDLE_SECONDS = 60
LONGEST_PAUSE = 60
_COMMAND = (
    *(sys.executable, "-IS", "-X", "utf8", "-c"),
    "import sys; sys.path.append(sys.argv.pop(1)); from gridherd.scribe.main import main; main()",
    str(Path(gridherd.__file__).parent.parent),
)

log = logging.getLogger(__name__)


class News(Record, frozen=True):
    # The positions that no command need wait for any more, and those that can leave the outbox.
    written: list[int] = []
    finished: list[int] = []
    # A job, a proc, and what is wrong with its log.
    trouble: tuple[int, int, str] | None = None


class Scribe:
    def __init__(self, directory: str, uid: int, gid: int, hear: Callable[[News], None]) -> None:
        self._directory, self._uid, self._gid, self._hear = directory, uid, gid, hear
        # The user's part of the outbox, by position.
        self._outbox: dict[int, str] = {}
        self._link: asyncio.StreamWriter | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._pause = 0.0

    def send(self, parcels: list[Parcel]) -> None:
        self._outbox |= {parcel.position: parcel.record for parcel in parcels}
        if self._idle:
            self._idle.cancel()
            self._idle = None
        if self._keeper is None:
            self._keeper = asyncio.create_task(self._keep())
        elif self._pause:
            self._hear(News([parcel.position for parcel in parcels]))
        self._write(parcel.record for parcel in parcels)

    def forget(self, positions: list[int]) -> None:
        """These have left the outbox."""
        if not (own := [position for position in positions if self._outbox.pop(position, None)]):
            return
        self._write([str(next(iter(self._outbox), max(own) + 1))])
        if not self._outbox:
            self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.dismiss)

    def dismiss(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        self._hang_up()
        self._keeper = None

    def _hang_up(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _write(self, lines: Iterable[str]) -> None:
        if self._link and not self._link.is_closing():
            self._link.write("".join(f"{line}\n" for line in lines).encode())

    async def _keep(self) -> None:
        failures = 0
        while self._outbox:
            try:
                failures = 0 if await self._attend() else failures + 1
                trouble = "has died"
            except OSError as error:
                failures, trouble = failures + 1, f"cannot be started: {error}"
            self._hang_up()
            log.warning("the writer of event logs for uid %d %s", self._uid, trouble)
            if failures > 1:
                self._pause = min(0.1 * 2 ** min(failures, 10), LONGEST_PAUSE)
                self._hear(News(list(self._outbox)))
                await asyncio.sleep(self._pause)
            self._pause = 0
        self._keeper = None

    async def _attend(self) -> bool:
        """Run a scribe until it dies. Return whether it said anything."""
        ours, theirs = socket.socketpair()
        with theirs:
            reader, self._link = await asyncio.open_unix_connection(sock=ours, limit=2**26)
            self._spawn(theirs)
        self._write(self._outbox.values())
        answered = False
        with suppress(ConnectionError, ValueError):
            async for line in reader:
                self._hear(decode(line, News))
                answered = True
        return answered

    def _spawn(self, link: socket.socket) -> None:
        os.makedirs(self._directory, 0o700, exist_ok=True)
        other_user = self._uid != os.geteuid()
        with ExitStack() as stack:
            paths = (f"{self._directory}/{self._uid}.{half}" for half in "ab")
            halves = [stack.enter_context(open(path, "a+b")).fileno() for path in paths]
            process = subprocess.Popen(
                [*_COMMAND, *map(str, halves)],
                stdin=link.fileno(),
                pass_fds=halves,
                env={},
                cwd="/",
                start_new_session=True,
                user=self._uid if other_user else None,
                group=self._gid if other_user else None,
                extra_groups=self._groups() if other_user else None,
            )
        threading.Thread(target=process.wait, daemon=True).start()

    def _groups(self) -> list[int]:
        try:
            return os.getgrouplist(pwd.getpwuid(self._uid).pw_name, self._gid)
        except KeyError:
            return []
