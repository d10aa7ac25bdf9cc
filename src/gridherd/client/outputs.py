"""Whether this process may open the files that a job writes its output to."""

import os
import pwd

from gridherd.client import Json
from gridherd.model.privacy import HIDDEN


def why_unreadable(job: Json, attempts: list[Json]) -> str | None:
    owner = job["owner"]
    if any(attempt["stdout"] == HIDDEN for attempt in attempts):
        return f"job {job['id']} is {owner}'s, and where it writes is private"
    # The owner chose the paths, and may have made them links to anything.
    if os.geteuid() == 0 and owner not in (pwd.getpwuid(0).pw_name, "uid0"):
        return f"root opens no user's files; run this as {owner}"
    return None
