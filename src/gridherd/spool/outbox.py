"""Job events that are committed, and not yet known to be in their logs."""

from collections.abc import Sequence

from gridherd.model.condor.events import Parcel
from gridherd.spool.database import Batch


def outbox_batch(added: Sequence[Parcel], finished: Sequence[int]) -> Batch:
    batch: Batch = [
        ("INSERT INTO outbox VALUES (?, ?, ?, ?)", added),
        ("DELETE FROM outbox WHERE position = ?", [(position,) for position in finished]),
    ]
    return [(statement, rows) for statement, rows in batch if rows]
