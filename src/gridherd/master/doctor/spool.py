"""Checks of a spool in PostgreSQL."""

from collections.abc import Iterator

from gridherd.master.doctor.snapshot import Snapshot, ok, warning
from gridherd.model.api.findings import Finding


def database(snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.database is None:
        return
    if snapshot.is_durable:
        yield ok("spool", snapshot.database)
    else:
        yield warning(
            "spool", f"a power cut can destroy {snapshot.database}", "set `fsync = on` on its server"
        )
    for standby in snapshot.standbys:
        yield ok("standby", f"on {standby.host}, pid {standby.pid}")
    if not snapshot.standbys:
        yield ok("standby", "there is none")
