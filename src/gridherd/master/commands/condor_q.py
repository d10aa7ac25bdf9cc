"""`condor_q`."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from gridherd.core.condor.ads import classify, count_by_status, tabulate
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.text import one_line
from gridherd.dialects.htcondor.reports.analysis import Analysis, analyse, analysis_text
from gridherd.dialects.htcondor.reports.batches import Batches
from gridherd.dialects.htcondor.reports.dags import lineage, runs_beside_the_queue
from gridherd.dialects.htcondor.reports.jobs import JobColumns, totals_line
from gridherd.dialects.htcondor.reports.output import Output
from gridherd.dialects.htcondor.reports.printers import Printer, Table
from gridherd.dialects.htcondor.reports.query import SYNTAX, Query
from gridherd.dialects.htcondor.reports.version import versions
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_listing import (
    JOBS_A_TURN,
    ROWS_SENT_TOGETHER,
    Listing,
    count_jobs,
    in_slices,
)
from gridherd.master.commands.condor_selection import selected
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import Status
from gridherd.model.tasks import TaskSet
from gridherd.wire.locks import host_name

_BAD_CONSTRAINT = '\n-- Parse error in constraint expression "{text}"'
_ANALYSES = {"analyze", "better-analyze"}


async def condor_q(call: Call) -> int:
    now, query = time.time(), Query()
    shown = Output[JobAd](call.clock, now)
    for word in SYNTAX.words(call.invocation.arguments):
        if not shown.take(word):
            query.take(word)
    if "version" in query.flags:
        call.out(versions())
        return 0
    printer, report = shown.printer(empty_json=False), _Report(call, query, shown, now)
    if printer and (others := query.flags & {"totals", *_ANALYSES}):
        raise CommandError(f"Error: -{min(others)} cannot be combined with -af, -format or whole ads")
    if "global" in query.flags and not (call.engine.state.jobs or call.engine.state.lingering):
        call.out("All queues are empty")
    elif printer:
        await report.list_procs(printer)
    elif query.flags & _ANALYSES:
        await report.analyse()
    else:
        await report.tabulate()
    return 0


class _Report:
    def __init__(self, call: Call, query: Query, shown: Output[JobAd], now: float) -> None:
        self._call = call
        self._query = query
        self._shown = shown
        self._now = now
        self._constraint = query.selection.constraint(_BAD_CONSTRAINT)
        self._counts: Counter[Status] = Counter()
        self._is_personal = not (
            query.selection.names_jobs or query.flags & {"allusers", "global"} or call.access.controls_all
        )

    async def list_procs(self, printer: Printer[JobAd], *, counting: bool = False) -> None:
        listing, by_dag = Listing(self._call, printer), "dag" in self._query.flags
        async for job, tasks in await self._slices(with_nodes=by_dag, by_dag=by_dag):
            if counting:
                self._count(job, count_by_status(job, tasks))
            await listing.add(tabulate(job, tasks, printer.cells))
        await listing.end()

    async def tabulate(self) -> None:
        query, clock = self._query, self._call.clock
        self._call.out(f"{self._banner()} @ {clock.local(self._now):%m/%d/%y %H:%M:%S}")
        if "totals" in query.flags:
            async for job, tasks in await self._slices(with_nodes=True):
                self._count(job, count_by_status(job, tasks))
        elif query.in_batches:
            await self._list_batches()
        else:
            views = JobColumns(clock, self._now, query.time_shown, by_node="dag" in query.flags)
            columns = {"hold": views.held, "run": views.running, "idle": views.idle, "": views.queued}[
                query.only
            ]
            await self.list_procs(Table(columns(), cut_at=self._shown.cut_at), counting=True)
            if query.only in ("run", "idle"):
                return
        await self._sum_up()

    async def analyse(self) -> None:
        call, found = self._call, dict[tuple[int, Analysis], list[int]]()
        call.out(self._banner())
        async for job, tasks in await self._slices():
            for analysis, alike in classify(
                job, tasks, partial(analyse, call.engine.state, job, now=self._now)
            ):
                first_and_count = found.setdefault((job.id, analysis), [job.tasks.last, 0])
                first_and_count[0] = min(first_and_count[0], JobAd(job, alike.first).proc_id)
                first_and_count[1] += job.tasks.count(alike)
        in_order = sorted(found, key=lambda key: (key[0], found[key]))
        in_detail = "better-analyze" in self._query.flags
        await call.out_all(analysis_text(a, id, *found[id, a], in_detail=in_detail) for id, a in in_order)

    async def _list_batches(self) -> None:
        call, batches = self._call, Batches(self._call.clock, self._now)
        async for job, tasks in await self._slices(with_nodes=True):
            self._count(job, counts := count_by_status(job, tasks))
            batches.add(call.engine.state, job, tasks, counts)
        table = Table[JobAd]([(column, str) for column in batches.columns()], cut_at=self._shown.cut_at)
        listing, rows = Listing(call, table), batches.rows()
        while some := list(islice(rows, ROWS_SENT_TOGETHER)):
            await listing.add(some)
        await listing.end()

    async def _slices(
        self, *, with_nodes: bool = False, by_dag: bool = False
    ) -> AsyncIterator[tuple[LiveJob, TaskSet]]:
        call, state = self._call, self._call.engine.state
        selection = replace(self._query.selection, constraints=[])
        if self._is_personal:
            selection.owners = [call.caller.user]
        named = (state.queued(id) for id in selection.clusters) if with_nodes else ()
        managers = {job.id for job in named if job and runs_beside_the_queue(job)}
        paths: dict[int, list[int]] = {}
        async for turn in call.in_turns(state.queue() if managers or by_dag else (), JOBS_A_TURN):
            paths |= {job.id: [above.id for above in lineage(state, job)] for job in turn if job.spec.ads}
        selection.clusters = selection.clusters + [
            id for id, path in paths.items() if managers.intersection(path)
        ]
        chosen: Iterable[tuple[LiveJob, TaskSet]] = selected(state, selection, self._now)
        if by_dag:
            chosen = sorted(chosen, key=lambda pair: paths.get(pair[0].id) or [pair[0].id])
        return in_slices(call, chosen, self._constraint, self._now, self._shown.limit)

    def _banner(self) -> str:
        if self._query.submitter is None:
            return f"\n\n-- Schedd: {host_name()} : <master.sock>"
        return f"\n\n-- Submitter: {one_line(self._query.submitter)} : <master.sock> : {host_name()}"

    def _count(self, job: LiveJob, counts: Mapping[Status, int]) -> None:
        if not runs_beside_the_queue(job):
            for status, count in counts.items():
                self._counts[status] += count

    async def _sum_up(self) -> None:
        call, user = self._call, self._call.caller.user
        lines = [] if "totals" in self._query.flags else [""]
        lines.append(totals_line("query", self._counts) + " ")
        is_narrowed = self._query.selection.names_jobs or self._constraint or self._shown.limit
        by_owner = await count_jobs(call) if is_narrowed or self._is_personal else {user: self._counts}
        if self._is_personal:
            lines.append(totals_line(user, by_owner.get(user, {})) + " ")
        lines += [totals_line("all users", sum(by_owner.values(), Counter[Status]())), ""]
        call.out("\n".join(lines))
