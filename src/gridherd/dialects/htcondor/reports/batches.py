"""`condor_q`'s default view: a row for each DAG, batch name or cluster."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from gridherd.core.condor.ads import ad_of
from gridherd.core.privacy import public_job
from gridherd.core.state import LiveJob, State
from gridherd.dialects.gridengine.text import Clock, one_line
from gridherd.dialects.htcondor.reports.cells import date_writer
from gridherd.dialects.htcondor.reports.dags import lineage, runs_beside_the_queue
from gridherd.dialects.htcondor.reports.printers import Column, Row
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import Status
from gridherd.model.tasks import TaskSet

_HOLD = Column("HOLD", 6)


@dataclass(slots=True)
class _Batch:
    owner: str
    name: str
    submitted_at: float
    done: int = 0
    total: int = 0
    counts: Counter[Status] = field(default_factory=Counter)
    first: tuple[int, int] | None = None
    last: tuple[int, int] = (0, 0)
    # The nodes that a DAG's manager says are done, and how many there are.
    nodes: tuple[int, int] | None = None
    # So far it has only that manager, whose place the nodes take.
    is_bare: bool = False

    @property
    def ids(self) -> str:
        (cluster, proc), (last_cluster, last_proc) = self.first or self.last, self.last
        if cluster != last_cluster:
            return f"{cluster}.{proc} ... {last_cluster}.{last_proc}"
        return f"{cluster}.{proc}" if proc == last_proc else f"{cluster}.{proc}-{last_proc}"


class Batches:
    def __init__(self, clock: Clock, now: float) -> None:
        self._date = date_writer(clock)
        self._now = now
        self._batches: dict[Hashable, _Batch] = {}
        self._has_held = False

    def add(self, state: State, job: LiveJob, tasks: TaskSet, counts: Mapping[Status, int]) -> None:
        """Jobs come by number, and a job's tasks in order."""
        ad = ad_of(job, tasks.first)
        batch, is_manager = self._batch_of(state, ad, job), runs_beside_the_queue(job)
        if batch.is_bare and not is_manager:
            batch.first, batch.done, batch.total, batch.is_bare = None, 0, 0, False
            batch.counts.clear()
        elif batch.first is None:
            batch.is_bare = is_manager
        elif is_manager and batch.last[0] != job.id:
            return
        if batch.last[0] != job.id:
            batch.total += (total := len(job.tasks))
            batch.done += total - job.tasks.count(job.progress.unfinished)
        batch.first = batch.first or (job.id, ad.proc_id)
        batch.last = job.id, (tasks.bounds[-1] - job.tasks.first) // job.tasks.step - 1
        for status, count in counts.items():
            batch.counts[status] += count
        self._has_held |= bool(counts.get(Status.HELD))

    def columns(self) -> list[Column]:
        return [
            Column("OWNER"),
            Column("BATCH_NAME", -1 if self._batches else -12),
            Column("SUBMITTED", 12),
            *(Column(title, 6) for title in ("DONE", "RUN ", "IDLE")),
            *[_HOLD] * (self._has_held or not self._batches),
            Column("TOTAL", 6),
            Column("JOB_IDS"),
        ]

    def rows(self) -> Iterator[Row]:
        for batch in self._batches.values():
            counts, (done, total) = batch.counts, batch.nodes or (batch.done, batch.total)
            running, held = counts[Status.RUNNING] + counts[Status.SUSPENDED], counts[Status.HELD]
            numbers = (done, running, counts[Status.IDLE], *[held] * self._has_held, total)
            shown = [str(number or "_") for number in numbers]
            yield [batch.owner, batch.name, self._date(batch.submitted_at), *shown, batch.ids]

    def _batch_of(self, state: State, ad: JobAd, job: LiveJob) -> _Batch:
        top, owner = lineage(state, job)[0], job.submission.owner.user
        if top is not job and (job.submission.is_public or top.owner != job.owner):
            top = public_job(top)
        is_dag = runs_beside_the_queue(top)
        named = ad_of(top, top.tasks.first) if is_dag else ad
        name = named.string("JobBatchName", self._now)
        key = (owner, name) if name and not is_dag else top.id
        if (batch := self._batches.get(key)) is None:
            name = one_line(name or f"{'DAG' if is_dag else 'ID'}: {top.id}")
            batch = self._batches[key] = _Batch(owner, name, top.submission.submitted_at)
            if is_dag and (total := named.number("DAG_NodesTotal", self._now)):
                batch.nodes = int(named.number("DAG_NodesDone", self._now) or 0), int(total)
        return batch
