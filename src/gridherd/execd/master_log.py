"""Rotating the log of a system cluster's master, which cannot: the directory is root's.

Nor can the log be in the master's own directory, as root opens it, and would follow a link put there.
"""

import asyncio
import os
import pwd
from contextlib import suppress

from gridherd.wire.home import Home
from gridherd.wire.log_files import open_rotated

CHECK_SECONDS = 10.0


async def keep_rotating(home: Home, account: str) -> None:
    while True:
        await asyncio.to_thread(rotate, home, account)
        await asyncio.sleep(CHECK_SECONDS)


def rotate(home: Home, account: str) -> None:
    with suppress(OSError, KeyError), open(open_rotated(home.master_log), "ab") as log:
        if os.fstat(log.fileno()).st_uid == 0:
            # So that the master can open it, and go over to it.
            os.fchown(log.fileno(), pwd.getpwnam(account).pw_uid, -1)
