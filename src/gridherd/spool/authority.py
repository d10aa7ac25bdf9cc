"""A system cluster's authority is in the spool, so that a standby and a backup have it too."""

from gridherd.spool.store import Spool


def stored_authority(spool: Spool) -> bytes | None:
    return next((pem.encode() for (pem,) in spool.fetch("SELECT pem FROM authority", ())), None)


def store_authority(spool: Spool, pem: bytes) -> None:
    spool.commit([("DELETE FROM authority", [()]), ("INSERT INTO authority VALUES (?)", [(pem.decode(),)])])
