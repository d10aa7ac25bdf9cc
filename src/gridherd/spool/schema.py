"""The spool's tables, as the steps that lead to them.

Step `n` takes a spool from version `n` to `n + 1`. Released steps never change. Each `record`
is the JSON of a type from `model`; the other columns exist to be searched.
"""

import sqlite3
from collections.abc import Sequence

APPLICATION_ID = int.from_bytes(b"herd")

MIGRATIONS = [
    """
    CREATE TABLE cluster (id TEXT NOT NULL, epoch INTEGER NOT NULL, last_job_id INTEGER NOT NULL);
    INSERT INTO cluster VALUES (lower(hex(randomblob(16))), 0, 0);

    -- A host remembers its last master's token. Another spool, or an older copy, does not hold it.
    CREATE TABLE masters (epoch INTEGER PRIMARY KEY, token TEXT NOT NULL);

    CREATE TABLE hosts (name TEXT PRIMARY KEY, record TEXT NOT NULL);

    CREATE TABLE settings (kind TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (kind, name));

    CREATE TABLE usage (account TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;

    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY,
        uid INTEGER NOT NULL,
        request_key TEXT NOT NULL,
        owner TEXT NOT NULL,
        unix_group TEXT NOT NULL,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        record TEXT NOT NULL,
        UNIQUE (uid, request_key)
    );
    CREATE INDEX jobs_by_name ON jobs (name);

    -- Apart from `jobs`, so that a task's end does not rewrite its script.
    CREATE TABLE progress (job INTEGER PRIMARY KEY, finished INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX unfinished_jobs ON progress (job) WHERE NOT finished;

    CREATE TABLE running (
        job INTEGER, task INTEGER, attempt INTEGER, part INTEGER, record TEXT NOT NULL,
        PRIMARY KEY (job, task, attempt, part)
    ) WITHOUT ROWID;

    -- It repeats what `qacct` sums by, since a join would read every job's script.
    CREATE TABLE history (
        position INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        task INTEGER NOT NULL,
        owner TEXT NOT NULL,
        unix_group TEXT NOT NULL,
        account TEXT NOT NULL,
        started_at REAL NOT NULL,
        ended_at REAL NOT NULL,
        succeeded INTEGER NOT NULL,
        host TEXT NOT NULL,
        queue TEXT NOT NULL,
        project TEXT NOT NULL,
        pe TEXT NOT NULL,
        slots INTEGER NOT NULL,
        reservation INTEGER NOT NULL,
        wall_s REAL NOT NULL,
        user_s REAL NOT NULL,
        system_s REAL NOT NULL,
        blocks INTEGER NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX history_by_job ON history (job);

    -- Each change gives a row a new position, so those in the history are in the order that they got there.
    CREATE TABLE procs (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL,
        task INTEGER NOT NULL,
        in_history INTEGER NOT NULL,
        record TEXT NOT NULL,
        UNIQUE (job, task)
    );
    CREATE INDEX queued_procs ON procs (job) WHERE NOT in_history;

    -- Events on their way to users' logs.
    CREATE TABLE outbox (
        position INTEGER PRIMARY KEY, uid INTEGER NOT NULL, gid INTEGER NOT NULL, record TEXT NOT NULL
    );

    CREATE TABLE journal (position INTEGER PRIMARY KEY, count INTEGER NOT NULL, record TEXT NOT NULL);

    CREATE TABLE receipts (id TEXT PRIMARY KEY, uid INTEGER NOT NULL, at REAL NOT NULL, record TEXT NOT NULL);
    CREATE INDEX receipts_by_age ON receipts (at);

    CREATE TABLE courses (job INTEGER PRIMARY KEY, expired INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX unexpired_courses ON courses (job) WHERE NOT expired;

    -- Grid jobs' entries of the journal, which stay when the journal moves on.
    CREATE TABLE grid_events (job INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX grid_events_by_job ON grid_events (job);

    CREATE TABLE tokens (id TEXT PRIMARY KEY, record TEXT NOT NULL);

    CREATE TABLE interventions (job INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX interventions_by_job ON interventions (job);
    """,
    """
    -- Which run of its task an attempt was, or 0 if it never began.
    ALTER TABLE history ADD run INTEGER NOT NULL DEFAULT 0;
    UPDATE history SET run = coalesce(json_extract(record, '$.restarts'), 0) + 1
    WHERE json_extract(record, '$.outcome.exit_code') IS NOT NULL
        OR json_extract(record, '$.outcome.signal') IS NOT NULL
        OR json_extract(record, '$.outcome.cause') IN ('host_restarted', 'lease_expired')
        OR json_extract(record, '$.process') IS NOT NULL
            AND (json_extract(record, '$.final') OR json_extract(record, '$.grant.routing') IS NOT NULL);

    -- One row, while usage records are written.
    CREATE TABLE usage_mark (written INTEGER NOT NULL, staged INTEGER NOT NULL, directory TEXT NOT NULL);
    """,
]


class UnusableSpool(Exception):
    pass


def migrate(database: sqlite3.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Bring the spool up to date, in one transaction, or leave it untouched."""
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise UnusableSpool("it is some other program's database")
    if version > len(migrations):
        raise UnusableSpool(
            f"it has schema version {version}, and this gridherd knows only up to {len(migrations)}; "
            "install a newer gridherd"
        )
    if version < len(migrations):
        steps = ";".join(migrations[version:])
        stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(migrations)}"
        with database:
            database.executescript(f"BEGIN; {steps}; {stamp}")
