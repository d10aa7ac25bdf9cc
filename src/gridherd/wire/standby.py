"""Why a home's master runs but does not serve. It counts only while the master's lock is held."""

import os
from contextlib import suppress

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home

STANDING_BY = "stands by, as another serves from the same database"


def note_waiting(home: Home, reason: str | None) -> None:
    if reason:
        replace_file(home.standby, reason.encode())
    else:
        with suppress(FileNotFoundError):
            os.unlink(home.standby)


def why_waiting(home: Home) -> str | None:
    try:
        with open(home.standby, encoding="utf-8") as file:
            return file.read()
    except (FileNotFoundError, PermissionError):
        return None
