"""`condor_qedit` and `condor_prio`."""

import time
from collections.abc import Mapping

from gridherd.classad.values import MAX_INTEGER, MIN_INTEGER
from gridherd.core.condor import queue_control
from gridherd.core.condor.ads import classify
from gridherd.core.queue_quota import check_edits_fit
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import Selection
from gridherd.dialects.htcondor.edits import NOTHING_SET, parse_prio, parse_qedit
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_selection import selected
from gridherd.model.refusals import Refused
from gridherd.model.tasks import TaskSet


async def condor_qedit(call: Call) -> int:
    editing, now = parse_qedit(call.invocation.arguments), time.time()
    call.access = call.access.editing(editing.edits)
    if not (targets := _editable(call, editing.selection, editing.edits, now)):
        raise editing.nothing_found()
    for job, tasks in () if editing.dry_run else targets:
        queue_control.on_edit(call.engine.state, job, tasks, editing.edits, call.caller, now)
    count = sum(job.tasks.count(tasks) for job, tasks in targets)
    for name in editing.edits:
        call.out(f'{"Can " * editing.dry_run}Set attribute "{name}" for {count} matching jobs.')
    return 0


async def condor_prio(call: Call) -> int:
    (selection, number, is_change), now = parse_prio(call.invocation.arguments), time.time()
    if not (targets := _editable(call, selection, {"JobPrio": ""}, now)):
        raise CommandError("Couldn't find any such job.")
    for job, tasks in targets:
        for former, alike in list(
            classify(job, tasks, lambda ad: ad.number("JobPrio", now) if is_change else 0)
        ):
            edits = {"JobPrio": str(max(MIN_INTEGER, min(int(former or 0) + number, MAX_INTEGER)))}
            queue_control.on_edit(call.engine.state, job, alike, edits, call.caller, now)
    return 0


def _editable(
    call: Call, selection: Selection, edits: Mapping[str, str], now: float
) -> list[tuple[LiveJob, TaskSet]]:
    """A job from `qsub` is passed over, unless it was named by its number."""
    named = {*selection.clusters, *(id for id, _ in selection.procs)}
    found = selected(call.engine.state, selection, now, call.access)
    targets = [(job, tasks) for job, tasks in found if job.spec.ads or job.id in named]
    try:
        check_edits_fit(call.engine.state, call.engine.tenancy, call.caller.user, edits)
        for job, tasks in targets:
            queue_control.check_edits(job, edits)
            queue_control.check_routable_after(call.engine.state, job, tasks, edits, now)
    except Refused as refusal:
        raise CommandError(f"{refusal}\n{NOTHING_SET}") from None
    return targets
