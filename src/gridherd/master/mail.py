"""Handing mail to the site's mailer. Mail is not stored: what a crash interrupts is not sent."""

import asyncio
import logging
import shutil
import subprocess
from collections.abc import Iterable

from gridherd.dialects.gridengine.mail import Mail, mail_for
from gridherd.model.changes import Notice
from gridherd.model.settings import Settings
from gridherd.wire.frames import to_bytes

MAILER_SECONDS = 60
MOST_WAITING = 10_000

log = logging.getLogger(__name__)


def find_mailer(settings: Settings) -> str | None:
    return shutil.which(settings.cluster.mailer)


class Mailer:
    """One mailer runs at a time, so an array's mail keeps its order and cannot swamp the machine."""

    def __init__(self) -> None:
        self._waiting: asyncio.Queue[tuple[int, str, Mail]] = asyncio.Queue(MOST_WAITING)
        self._carrier = asyncio.create_task(self._carry())

    def send(self, notices: Iterable[Notice], settings: Settings) -> None:
        for notice in notices:
            if (mail := mail_for(notice)) and self._waiting.full():
                log.warning("job %d: no mail, as the mailer is %d behind", notice.job.id, MOST_WAITING)
            elif mail:
                self._waiting.put_nowait((notice.job.id, settings.cluster.mailer, mail))

    async def _carry(self) -> None:
        while True:
            job, mailer, mail = await self._waiting.get()
            for address in mail.to:
                if trouble := await _run(mailer, mail, address):
                    log.warning("job %d: %s %s, for %r to %s", job, mailer, trouble, mail.subject, address)


async def _run(mailer: str, mail: Mail, address: str) -> str | None:
    """Return what went wrong. What it prints goes to the master's log."""
    try:
        process = await asyncio.create_subprocess_exec(
            mailer, "-s", mail.subject, address, stdin=subprocess.PIPE
        )
    except OSError as error:
        return f"cannot be run ({error.strerror})"
    try:
        await asyncio.wait_for(process.communicate(to_bytes(mail.body)), MAILER_SECONDS)
    except TimeoutError:
        process.kill()
        return f"was killed after {MAILER_SECONDS} s"
    # uvloop raises this for the input of a process that has exited already.
    except RuntimeError:
        await process.wait()
    return f"exited with code {process.returncode}" if process.returncode else None
