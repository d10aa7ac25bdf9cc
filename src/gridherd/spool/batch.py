"""Changes as SQL statements.

They are encoded on the master's loop, since the core goes on changing those same jobs while
another thread writes.
"""

from collections.abc import Sequence

from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.api.usage import run_number
from gridherd.model.attempts import PastAttempt
from gridherd.model.changes import Changes
from gridherd.model.codec import encode, encode_finite, tag_of
from gridherd.model.condor.procs import Proc
from gridherd.model.courses import Leg
from gridherd.model.jobs import Progress, Submission
from gridherd.spool.database import Batch, next_position, upsert
from gridherd.spool.journal import journal_batch
from gridherd.spool.text import indexable, storable
from gridherd.spool.usage import marking_batch

RECEIPT_SECONDS = 7 * 86400

_JOB = upsert("jobs", "?, ?, ?, ?, ?, ?, ?, ?, ?", "id", "owner", "unix_group", "account", "name", "record")
_PROGRESS = upsert("progress", "?, ?, ?, ?, ?", "job", "finished", "ended_at", "failure", "record")
_RUNNING = upsert("running", "?, ?, ?, ?, ?", "job, task, attempt, part", "record")
_HISTORY = (
    f"INSERT INTO history SELECT {next_position('history')}, id, ?, owner, unix_group,"
    f" coalesce(?, account), submitted_at{', ?' * 15} FROM jobs WHERE id = ?"
)
_PROC = upsert(
    "procs", f"{next_position('procs')}, ?, ?, ?, ?", "job, task", "position", "in_history", "record"
)
_GRID_EVENT = f"INSERT INTO grid_events VALUES ({next_position('grid_events')}, ?, ?)"
_COURSE = upsert("courses", "?, ?, ?", "job", "expired", "record")
_INTERVENTION = f"INSERT INTO interventions VALUES ({next_position('interventions')}, ?, ?)"
_HOST = upsert("hosts", "?, ?", "name", "record")
_USAGE = upsert("usage", "?, ?", "account", "record")
_SETTING = upsert("settings", f"{next_position('settings')}, ?, ?, ?", "kind, name", "record")


def to_batch(changes: Changes) -> Batch:
    last_job_id = max([changes.last_job_id, *(submission.id for submission in changes.submissions)])
    batch: Batch = [
        (_JOB, list(map(_job_row, changes.submissions))),
        ("UPDATE cluster SET last_job_id = ?1 WHERE last_job_id < ?1", [(last_job_id,)] * bool(last_job_id)),
        (
            "INSERT INTO receipts VALUES (?, ?, ?, ?)",
            [(*kept[:3], encode(kept.result)) for kept in changes.receipts],
        ),
        (
            "DELETE FROM receipts WHERE at < ?",
            [(kept.at - RECEIPT_SECONDS,) for kept in changes.receipts[:1]],
        ),
        (_PROGRESS, [_progress_row(id, job.progress) for id, job in changes.progress.items()]),
        (
            "DELETE FROM running WHERE job = ? AND task = ? AND attempt = ? AND part = ?",
            [id for id, attempt in changes.running.items() if attempt is None],
        ),
        (_RUNNING, [(*id, encode(attempt)) for id, attempt in changes.running.items() if attempt]),
        *marking_batch(changes.settings),
        (_HISTORY, list(map(_history_row, changes.history))),
        (_PROC, _proc_rows(changes.procs)),
        *journal_batch(changes.journal),
        (_GRID_EVENT, [(told.job, encode(told)) for told in changes.grid_events]),
        (
            _COURSE,
            [(id, course.leg is Leg.EXPIRED, encode(course)) for id, course in changes.courses.items()],
        ),
        (_INTERVENTION, [(act.job, encode_finite(act)) for act in changes.interventions]),
        (_HOST, [(host.facts.name, encode(host)) for host in changes.hosts]),
        ("DELETE FROM hosts WHERE name = ?", [(name,) for name in changes.removed_hosts]),
        (_USAGE, [(name, encode(used)) for name, used in changes.usage.items()]),
        (
            "DELETE FROM settings WHERE kind = ? AND name = ?",
            [(tag_of(kind), name) for (kind, name), setting in changes.settings.items() if setting is None],
        ),
        (
            _SETTING,
            [
                (tag_of(kind), name, encode(setting))
                for (kind, name), setting in changes.settings.items()
                if setting
            ],
        ),
    ]
    return [(statement, rows) for statement, rows in batch if rows]


def _job_row(job: Submission) -> Sequence[object]:
    owner, account = job.owner, job.spec.account or DEFAULT_ACCOUNT
    group = storable(owner.group)
    return (
        job.id,
        owner.uid,
        indexable(job.request_key),
        owner.user,
        group,
        account,
        job.spec.name,
        encode(job),
        job.submitted_at,
    )


def _progress_row(job: int, progress: Progress) -> Sequence[object]:
    failure = progress.failure
    return job, not progress.unfinished, progress.ended_at, failure and failure.value, encode_finite(progress)


def _proc_rows(procs: dict[int, dict[int, Proc]]) -> list[Sequence[object]]:
    shared = {id(proc): proc for changed in procs.values() for proc in changed.values()}
    encoded = {key: (proc.in_history, encode_finite(proc)) for key, proc in shared.items()}
    return [
        (job, task, *encoded[id(proc)]) for job, changed in procs.items() for task, proc in changed.items()
    ]


def _history_row(past: PastAttempt) -> Sequence[object]:
    grant, first, usage = past.grant, past.grant.shares[0], past.usage
    return (
        past.id.task,
        past.account,
        past.started_at,
        past.ended_at,
        past.outcome.succeeded,
        past.machine_name,
        first.queue,
        grant.project or "",
        grant.parallel.name if grant.parallel else "",
        grant.slots,
        grant.reservation or 0,
        usage.wall_s,
        usage.user_s,
        usage.system_s,
        usage.blocks_in + usage.blocks_out,
        encode(past),
        run_number(past),
        past.id.job,
    )
