"""`qalter`."""

import time

from gridherd.core import admission, control
from gridherd.core.altering import on_alter
from gridherd.core.grid_users import check_priority
from gridherd.core.roles import Role
from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.alter import Qalter, parse_qalter, say_refusal
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.rows import parse_holds
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import task_names
from gridherd.master.commands.rights import cannot_change, require_manager, why_no_holds
from gridherd.master.commands.selection import Target, find_targets
from gridherd.master.commands.verifying import FITS, objections, warn_if_it_never_fits
from gridherd.master.submission import finished_predecessors
from gridherd.model.jobs import Hold, Job
from gridherd.model.refusals import Refused
from gridherd.scheduler.shape import Kind


async def qalter(call: Call) -> int:
    change = parse_qalter(call.invocation, call.engine.state.hosts, time.time())
    if change.fields - {"priority"} and not (call.access.may_submit or call.access.in_system_cluster):
        require_manager(call)
    added, removed = _holds_of(change)
    if denial := why_no_holds(call, removed, "remove") or why_no_holds(call, added, "set"):
        call.out(denial)
        return 1
    for warning in change.draft.warnings:
        call.err(f"warning: {warning}")
    finished = await finished_predecessors(call.engine, change.draft.dependencies, call.caller)
    code = 0
    async for target in find_targets(call, change.jobs, change.users):
        if target.job is None:
            missing = f'denied: job "{target.selector.reference}" does not exist'
            call.out(cannot_change(call, target.foreign) if target.foreign else missing)
            code = 1
            continue
        if target.selector.tasks and change.fields:
            raise CommandError("denied: the selected option works only on jobs and not on tasks", 4)
        try:
            code |= _alter(call, change, target.job, target, finished)
        except Refused as refusal:
            call.out(say_refusal(refusal, target.job.id))
            code = 1
    return code


def _alter(call: Call, change: Qalter, job: LiveJob, target: Target, finished: dict[str, list[Job]]) -> int:
    state, validation = call.engine.state, change.draft.validation
    # With any other change, an operator could run a program as the job's owner.
    if change.fields - {"priority"} and call.access.role < Role.MANAGER and not job.belongs_to(call.caller):
        call.out(
            f'denied: "{call.caller.user}" must be manager to change more than the priority of job {job.id}'
        )
        return 1
    if job.spec.session and change.fields & {"stdin", "stdout", "stderr", "rerunnable", "checkpointing"}:
        call.out(f"denied: job {job.id} is interactive, and has no files and no second run")
        return 1
    spec = (
        admission.checked(state, change.applied_to(job.spec), job.owner, is_edit=True)
        if change.fields
        else job.spec
    )
    if "priority" in change.fields:
        check_priority(spec, call.caller)
    if spec.priority > job.spec.priority and not call.access.controls_all:
        call.out(f'denied: "{call.caller.user}" must be operator to increase job priority')
        return 1
    if validation in "vp":
        found = objections(call, Kind.of(spec, job.owner), validation)
        call.out(f"Job {job.id}: {found}" if found else FITS)
        return 1 if found else 0
    if validation == "e":
        admission.check_fit(state, spec, job.owner)
    if change.fields:
        on_alter(state, job, spec, call.caller, finished, time.time())
        call.out("\n".join(change.confirmations(job, call.who)))
    if validation == "w" and change.fields and job.id in state.jobs:
        warn_if_it_never_fits(call, job)
    added, removed = _holds_of(change)
    for holds, act in (removed, control.on_release), (added, control.on_hold):
        if holds and job.id in state.jobs:
            for name in task_names(job, act(state, job, target.tasks, holds, call.caller, time.time())):
                call.out(f"modified hold of {name}")
    return 0


def _holds_of(change: Qalter) -> tuple[set[Hold], set[Hold]]:
    """Those to set, and those to remove."""
    added = "".join(c for c in change.holds if c in "uos")
    removed = "uos" if "n" in change.holds else "".join(c for c in change.holds if c in "UOS").lower()
    return parse_holds(added) if added else set(), parse_holds(removed) if removed else set()
