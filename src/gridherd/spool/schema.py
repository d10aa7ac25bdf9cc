"""The spool's tables, as the steps that lead to them.

Step `n` takes a spool from version `n` to `n + 1`. Released steps never change. Each `record`
is the JSON of a type from `model`; the other columns exist to be searched. The types are SQLite's, which
`postgres` translates. A `position` keeps rows in the order of their arrival.
"""

import re
from collections.abc import Sequence

from gridherd.spool.database import UnusableSpool

FOREIGN = "it is some other program's database"

MIGRATIONS = [
    """
    -- One row, from the first master on. `restored_at` is when a backup last replaced some later state.
    CREATE TABLE cluster (
        id TEXT NOT NULL, epoch INTEGER NOT NULL, last_job_id INTEGER NOT NULL, restored_at REAL NOT NULL
    );

    -- A host remembers its last master's token. Another spool, or an older copy, does not hold it.
    -- Two masters of one seat cannot be alive at once.
    CREATE TABLE masters (epoch INTEGER PRIMARY KEY, token TEXT NOT NULL, seat TEXT NOT NULL);

    CREATE TABLE hosts (name TEXT PRIMARY KEY, record TEXT NOT NULL);

    CREATE TABLE settings (
        position INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, record TEXT NOT NULL,
        UNIQUE (kind, name)
    );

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
        submitted_at REAL NOT NULL,
        UNIQUE (uid, request_key)
    );
    CREATE INDEX jobs_by_name ON jobs (name);

    -- Apart from `jobs`, so that a task's end does not rewrite its script. `failure` is the first's cause.
    CREATE TABLE progress (
        job INTEGER PRIMARY KEY, finished BOOLEAN NOT NULL, ended_at REAL, failure TEXT, record TEXT NOT NULL
    );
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
        submitted_at REAL NOT NULL,
        started_at REAL NOT NULL,
        ended_at REAL NOT NULL,
        succeeded BOOLEAN NOT NULL,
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
        record TEXT NOT NULL,
        -- Which run of its task the attempt was, or 0 if it never began.
        run INTEGER NOT NULL
    );
    CREATE INDEX history_by_job ON history (job, position);

    -- Each change gives a row a new position, so those in the history are in the order that they got there.
    CREATE TABLE procs (
        position INTEGER PRIMARY KEY,
        job INTEGER NOT NULL,
        task INTEGER NOT NULL,
        in_history BOOLEAN NOT NULL,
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

    CREATE TABLE courses (job INTEGER PRIMARY KEY, expired BOOLEAN NOT NULL, record TEXT NOT NULL);
    CREATE INDEX unexpired_courses ON courses (job) WHERE NOT expired;

    -- Grid jobs' entries of the journal, which stay when the journal moves on.
    CREATE TABLE grid_events (position INTEGER PRIMARY KEY, job INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX grid_events_by_job ON grid_events (job);

    -- One row in a system cluster: its certificate authority, with the key.
    CREATE TABLE authority (pem TEXT NOT NULL);

    CREATE TABLE tokens (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL);

    CREATE TABLE interventions (position INTEGER PRIMARY KEY, job INTEGER NOT NULL, record TEXT NOT NULL);
    CREATE INDEX interventions_by_job ON interventions (job);

    -- One row, while usage records are written.
    CREATE TABLE usage_mark (written INTEGER NOT NULL, staged INTEGER NOT NULL, directory TEXT NOT NULL);
    """,
]
TABLES = re.findall(r"CREATE TABLE (\w+)", "".join(MIGRATIONS))


def steps_after(version: int, steps: Sequence[str]) -> str:
    if version > len(steps):
        raise UnusableSpool(
            f"it has schema version {version}, and this gridherd knows only up to {len(steps)}; "
            "install a newer gridherd"
        )
    return ";".join(steps[version:])
