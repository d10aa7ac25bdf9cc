"""`qresub`."""

import time

from msgspec.structs import replace

from gridherd.core import control
from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.dialects.gridengine.errors import CannotRun, CommandError
from gridherd.dialects.gridengine.ranges import Selector, parse_selectors
from gridherd.dialects.gridengine.rows import parse_holds
from gridherd.master.commands.call import Call
from gridherd.master.commands.rights import why_no_holds
from gridherd.master.commands.submitting import accept, announcement
from gridherd.model.jobs import Hold, Job
from gridherd.model.patterns import is_number
from gridherd.model.spec import JobSpec

SYNTAX = Syntax(
    "qresub [options] JOB[.TASKS]...",
    {"-h": Flag("u|o|s|n...", "put these holds on the copies, or none")},
    takes_jobs=True,
)


async def qresub(call: Call) -> int:
    arguments, code = SYNTAX.parse(call.invocation.arguments), 0
    if not arguments.operands:
        raise SYNTAX.error("ERROR! no option argument")
    try:
        selectors, letters = parse_selectors(arguments.operands), "".join(arguments.items("-h"))
        holds = set() if letters in ("", "n") else parse_holds(letters)
    except ValueError as error:
        raise CommandError(f"qresub: {error}", 7) from None
    if denial := why_no_holds(call, holds, "set"):
        call.out(denial)
        return 10
    for selector in selectors:
        if not (originals := await _originals(call, selector.reference)):
            call.out(f'job "{selector.reference}" does not exist')
            code = 4
        for original in originals:
            # Even for an operator, as the copy would run another's script under their own name.
            if not original.belongs_to(call.caller):
                owner = original.owner.user
                call.out(f"job rejected: {call.who} is not allowed to resubmit jobs of user {owner}")
                code = 4
                continue
            spec = replace(_copy_of(original, selector), held=bool(holds))
            try:
                await _submit_copy(call, spec, f"{call.invocation.key} {original.id} {selector}", holds)
            except CannotRun as refusal:
                call.out(refusal.reason)
                code = refusal.code
    return code


async def _originals(call: Call, reference: str) -> list[Job]:
    """A number may be that of a finished job."""
    if is_number(reference):
        if (job := await call.engine.job(int(reference))) and call.caller.grid:
            call.access.require_own(job)
        return [job] if job else []
    # If the command is sent again, it must not copy its own copies.
    found = filter(call.access.sees_all_of, call.engine.state.find(reference, call.caller.user))
    return [job for job in found if not job.submission.request_key.startswith(call.invocation.key)]


def _copy_of(job: Job, selector: Selector) -> JobSpec:
    if job.spec.session:
        raise CommandError(f"denied: job {job.id} is interactive, and cannot be resubmitted")
    if job.spec.ads:
        # Its file names and arguments were made with its own number.
        raise CommandError(f"denied: job {job.id} came through condor_submit, which can submit it again")
    if selector.tasks is None:
        return job.spec
    if not job.spec.array or job.tasks.count(job.tasks.select(selector.tasks)) < len(selector.tasks):
        raise CommandError(f"denied: job {job.id} does not have all of those tasks", 4)
    return replace(job.spec, array=selector.tasks)


async def _submit_copy(call: Call, spec: JobSpec, key: str, holds: set[Hold]) -> None:
    job = await accept(call, spec, "w", key)
    # The user's hold has kept it from starting meanwhile.
    if holds - {Hold.USER} and (live := call.engine.state.jobs.get(job.id)):
        acting = call.engine.state, live, live.tasks.everything()
        control.on_hold(*acting, holds, call.caller, time.time())
        control.on_release(*acting, {Hold.USER} - holds, call.caller, time.time())
    call.out(announcement(job))
