"""`condor_history`."""

import re
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from gridherd.classad import Expr
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import ELSEWHERE, Option, Selection, Syntax, Word, is_job, number_in
from gridherd.dialects.htcondor.reports import output
from gridherd.dialects.htcondor.reports.jobs import JobColumns
from gridherd.dialects.htcondor.reports.printers import Table
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_listing import Listing, TurnClock
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.jobs import Job
from gridherd.spool.ended import EndedTasks, Named
from gridherd.spool.store import PAGE

SYNTAX = Syntax(
    "condor_history [CLUSTER | CLUSTER.PROC | OWNER]... [options]",
    (
        Option("constraint", "only the jobs for which it is true", "EXPRESSION"),
        *output.OPTIONS,
        Option("match", "the same as -limit", "NUMBER"),
        Option("backwards", "the last to end comes first, as is the default"),
        Option("forwards", "the first to end comes first", least=4),
        Option("since", "stop at this job, or at the first for which it is true", "JOB|EXPRESSION", 2),
        Option("completedsince", "stop at the first job that completed by then", "SECONDS", 3),
        Option("scanlimit", "stop after reading so many", "NUMBER", 2),
    ),
    (*ELSEWHERE, *"file search local startd epochs userlog directory print-format debug".split()),
)
_BAD_CONSTRAINT = "Error:  could not parse constraint ( ({text}) )"
_ONE_CLUSTER = re.compile(r"(?:my\.)?clusterid (?:==|is) ([0-9]{1,18})", re.IGNORECASE)


@dataclass
class Search:
    selection: Selection = field(default_factory=Selection)
    forwards: bool = False
    # The scan ends before the first job for which this is true, or after so many, selected or not.
    stop: Expr | None = None
    most_read: int | None = None

    def take(self, word: Word) -> None:
        match word:
            case Word("", (operand,)):
                self.selection.add(operand)
            case Word("constraint", (text,)):
                self.selection.constraints.append(text)
            case Word("forwards" | "backwards" as direction):
                self.forwards = direction == "forwards"
            case Word("since", (text,)):
                names = zip(("ClusterId", "ProcId"), text.split("."), strict=False)
                self._stop_at(" && ".join(f"{a} == {int(b)}" for a, b in names) if is_job(text) else text)
            case Word("completedsince"):
                self._stop_at(f"CompletionDate <= {number_in(word)}")
            case Word("scanlimit"):
                self.most_read = number if (number := number_in(word)) > 0 else None

    def _stop_at(self, text: str) -> None:
        self.stop = Selection(
            constraints=[f"({self.stop.old_text}) || ({text})" if self.stop else text]
        ).constraint()


async def condor_history(call: Call) -> int:
    now, search = time.time(), Search()
    shown = output.Output[JobAd](call.clock, now)
    for word in SYNTAX.words(call.invocation.arguments):
        if not shown.take(Word("limit", word.values) if word.option == "match" else word):
            search.take(word)
    if search.forwards and search.stop:
        raise CommandError("Error: Argument -forwards cannot be combined with -since.")
    printer = shown.printer(empty_json=True) or Table(
        JobColumns(call.clock, now).ended(), cut_at=shown.cut_at
    )
    listing, count = Listing(call, printer), 0
    # Whatever has left `condor_q` is in the history once this returns.
    await call.engine.commit()
    async for ad in _found(call, search, now):
        await listing.add([[cell(ad) for cell in printer.cells(ad)]])
        if (count := count + 1) == shown.limit:
            break
    await listing.end()
    return 0


async def _found(call: Call, search: Search, now: float) -> AsyncIterator[JobAd]:
    engine, selection, turns = call.engine, search.selection, TurnClock(call)
    constraint, is_named = selection.constraint(_BAD_CONSTRAINT), _naming(selection)
    if search.stop or search.most_read:
        tasks = EndedTasks(engine.spool, None, lambda job, task: True, forwards=search.forwards)
    else:
        tasks = EndedTasks(engine.spool, _indexed(selection, constraint), is_named, forwards=search.forwards)
    count = 0
    while (ads := await engine.read(tasks.read, PAGE)) is not None:
        for ad in map(call.access.view_of_ad, ads):
            if count == search.most_read or (search.stop and search.stop.holds(ad, now=now)):
                return
            count += 1
            if is_named(ad.job, ad.task) and (constraint is None or constraint.holds(ad, now=now)):
                yield ad
            if turns.is_over:
                await turns.next()


def _naming(selection: Selection) -> Callable[[Job, int], bool]:
    clusters, procs, owners = set(selection.clusters), set(selection.procs), set(selection.owners)
    if not selection.names_jobs:
        return lambda job, task: True
    return lambda job, task: (
        job.id in clusters or job.owner.user in owners or (job.id, JobAd(job, task).proc_id) in procs
    )


def _indexed(selection: Selection, constraint: Expr | None) -> Named | None:
    if selection.names_jobs and not selection.owners:
        return Named(selection.clusters, selection.procs)
    for clause in constraint.clauses if constraint else ():
        if cluster := _ONE_CLUSTER.fullmatch(clause.text):
            return Named([int(cluster[1])])
    return None
