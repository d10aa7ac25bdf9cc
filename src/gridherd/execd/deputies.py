"""Starting the deputies that the master asks for. It chooses a kind and a user, and nothing else."""

import asyncio
import logging
import os
import signal
import stat
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from gridherd.execd.accounts import find_user
from gridherd.model.hosts import DeputyFailed, Summon
from gridherd.wire.deputy import DIRECTORY_VARIABLE, TICKET_VARIABLE, command_of
from gridherd.wire.home import Home
from gridherd.wire.privileges import Account, CannotBecome

_PATH = "/usr/local/bin:/usr/bin:/bin"
_LAST_WORDS = 2000

log = logging.getLogger(__name__)


class Deputies:
    def __init__(self, home: Home, tell: Callable[[DeputyFailed], None]) -> None:
        self._home, self._tell = home, tell
        # A new one replaces the last, so a user who stops theirs cannot fill the machine with them.
        self._serving: dict[tuple[str, int, str], asyncio.Task[None]] = {}

    def start(self, wanted: Summon) -> None:
        key = wanted.kind, wanted.uid, wanted.label
        if former := self._serving.get(key):
            former.cancel()
        self._serving[key] = asyncio.create_task(self._serve(wanted))

    async def _serve(self, wanted: Summon) -> None:
        try:
            account, directory = await asyncio.to_thread(self._prepare, wanted)
            process = await asyncio.create_subprocess_exec(
                *command_of(wanted.kind, account),
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=PIPE,
                cwd="/",
                start_new_session=True,
                env={
                    "PATH": _PATH,
                    "HOME": account.home,
                    "USER": account.name,
                    "LOGNAME": account.name,
                    "SHELL": account.shell,
                    "GRIDHERD_HOME": self._home.path,
                    DIRECTORY_VARIABLE: directory,
                    TICKET_VARIABLE: wanted.ticket,
                },
            )
        except (CannotBecome, OSError) as error:
            self._fail(wanted, str(error))
            return
        try:
            assert process.stderr
            said = await process.stderr.read(_LAST_WORDS)
            if await process.wait() and said:
                self._fail(wanted, said.decode(errors="replace").strip())
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGKILL)
            raise

    def _fail(self, wanted: Summon, why: str) -> None:
        log.warning("can't start a %s for %s: %r", wanted.kind, wanted.user, why)
        self._tell(DeputyFailed(wanted.ticket, why))

    def _prepare(self, wanted: Summon) -> tuple[Account, str]:
        account = find_user(self._home, wanted.user, wanted.uid, -1)
        with suppress(FileExistsError):
            os.mkdir(self._home.users)
            os.chmod(self._home.users, 0o755)
        users = os.open(self._home.users, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if (found := os.fstat(users)).st_uid or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                raise CannotBecome(f"{self._home.users} must be root's, and writable by no one else")
            with suppress(FileExistsError):
                os.mkdir(name := str(account.uid), 0o700, dir_fd=users)
            if os.stat(name, dir_fd=users, follow_symlinks=False).st_uid != account.uid:
                os.chown(name, account.uid, account.gid, dir_fd=users, follow_symlinks=False)
        finally:
            os.close(users)
        return account, f"{os.path.realpath(self._home.users)}/{account.uid}"
