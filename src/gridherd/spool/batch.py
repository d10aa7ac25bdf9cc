"""Changes as SQL statements.

They are encoded on the master's loop, since the core goes on changing those same jobs while
another thread writes.
"""

from collections.abc import Sequence

from gridherd.model.changes import Changes
from gridherd.model.codec import encode

Batch = list[tuple[str, Sequence[Sequence[object]]]]


def to_batch(changes: Changes) -> Batch:
    batch: Batch = [
        (
            "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?)",
            [
                (s.id, s.owner.uid, s.request_key, s.owner.user, s.spec.name, encode(s))
                for s in changes.submissions
            ],
        ),
        ("UPDATE cluster SET last_job_id = max(last_job_id, ?)", [(s.id,) for s in changes.submissions]),
        (
            "INSERT OR REPLACE INTO progress VALUES (?, ?, ?)",
            [(id, not job.progress.unfinished, encode(job.progress)) for id, job in changes.progress.items()],
        ),
        (
            "DELETE FROM running WHERE job = ? AND task = ? AND attempt = ? AND part = ?",
            [id for id, attempt in changes.running.items() if attempt is None],
        ),
        (
            "INSERT OR REPLACE INTO running VALUES (?, ?, ?, ?, ?)",
            [(*id, encode(attempt)) for id, attempt in changes.running.items() if attempt],
        ),
        (
            "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?)",
            [
                (past.id.job, past.id.task, past.ended_at, past.outcome.succeeded, encode(past))
                for past in changes.history
            ],
        ),
        (
            "INSERT INTO interventions VALUES (?, ?)",
            [(act.job, encode(act)) for act in changes.interventions],
        ),
        (
            "INSERT OR REPLACE INTO hosts VALUES (?, ?)",
            [(host.facts.name, encode(host)) for host in changes.hosts],
        ),
        (
            "INSERT OR REPLACE INTO usage VALUES (?, ?)",
            [(name, encode(used)) for name, used in changes.usage.items()],
        ),
        (
            "DELETE FROM settings WHERE kind = ? AND name = ?",
            [(kind.__name__, name) for (kind, name), setting in changes.settings.items() if setting is None],
        ),
        (
            "INSERT INTO settings VALUES (?, ?, ?) ON CONFLICT (kind, name)"
            " DO UPDATE SET record = excluded.record",
            [
                (kind.__name__, name, encode(setting))
                for (kind, name), setting in changes.settings.items()
                if setting
            ],
        ),
    ]
    return [(statement, rows) for statement, rows in batch if rows]
