"""Checks of a spool in PostgreSQL."""

from collections.abc import Iterator

from gridherd.master.doctor.patient import Patient, ok, warning
from gridherd.model.api.findings import Finding


def database(patient: Patient) -> Iterator[Finding]:
    if patient.database is None:
        return
    if patient.is_durable:
        yield ok("spool", patient.database)
    else:
        yield warning(
            "spool", f"a power cut can destroy {patient.database}", "set `fsync = on` on its server"
        )
    for standby in patient.standbys:
        yield ok("standby", f"on {standby.host}, pid {standby.pid}")
    if not patient.standbys:
        yield ok("standby", "there is none")
