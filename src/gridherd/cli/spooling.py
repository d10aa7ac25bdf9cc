"""What `condor_submit -spool` and `condor_transfer_data` do themselves when the master is elsewhere."""

import os
import sys
from pathlib import Path

from gridherd.client import Connection
from gridherd.client.calls import Calls
from gridherd.client.errors import ApiError, Error, Unreachable
from gridherd.client.fetching import Fetcher, listing, place_of
from gridherd.client.uploading import upload
from gridherd.model.api.files import FileRole
from gridherd.model.api.operations import Committed
from gridherd.wire.home import Home
from gridherd.wire.remote import Remote

PATIENCE = 60


def send_inputs(home: Home, remote: Remote | None, payload: bytes) -> str | None:
    """Upload and commit, and return why that failed. The master is to be asked again if it did not."""
    id, *paths = map(os.fsdecode, payload.split(b"\0"))
    calls, route = _calls(home, remote), f"transactions/{id}"
    try:
        upload(calls, route, {os.path.normpath(path): path for path in paths})
        calls.send(f"{route}/commit", Committed, repeatable=True)
    except BaseException as error:
        # After a restart the master has forgotten the transaction, and will begin another.
        if isinstance(error, ApiError) and error.code == "unknown_transaction":
            return None
        is_aborted = _abort(calls, route)
        if not isinstance(error, Error):
            raise
        outcome = (
            "so nothing is submitted" if is_aborted else "and only condor_q can tell whether they arrived"
        )
        return f"Failed to spool job files, {outcome}: {error}"
    return None


def fetch_outputs(home: Home, remote: Remote | None, payload: bytes) -> int:
    """The master is trusted with the places, as it is with all else that a command reads and writes."""
    calls, fetchers, failed = _calls(home, remote), dict[int, Fetcher](), False
    for label in payload.decode().split():
        job, number = map(int, label.split("."))
        fetcher, troubles = fetchers.setdefault(job, Fetcher(calls, job)), []
        try:
            (proc,) = listing(calls, job, number)
            for file in (file for file in proc.files if file.role is not FileRole.INPUT):
                try:
                    fetcher.fetch(
                        number, file, place_of(proc, file, Path(proc.submitted_from), {}, anywhere=True)
                    )
                except Unreachable:
                    raise
                except Error as error:
                    troubles.append(error)
        except Error as error:
            troubles.append(error)
        for trouble in troubles:
            print(f"ERROR: Failed to fetch the files of job {label}: {trouble}", file=sys.stderr, flush=True)
            failed = True
            if isinstance(trouble, Unreachable):
                return 1
    return int(failed)


def _calls(home: Home, remote: Remote | None) -> Calls:
    # The master has just answered, so it is worth waiting for.
    (connection := Connection(home, remote)).expects_master = True
    return Calls(connection, PATIENCE)


def _abort(calls: Calls, route: str) -> bool:
    try:
        list(calls.connection.call(route, "DELETE", PATIENCE))
    except Error:
        return False
    return True
