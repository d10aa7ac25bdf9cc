"""`qrsh` and `qlogin`, up to where the session begins."""

import time

from gridherd.core.admission import check_text
from gridherd.core.parts import on_start_part
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.interactive import as_part_of, calling_task, parse_interactive
from gridherd.dialects.gridengine.submit import errors_of
from gridherd.master.commands.call import Call
from gridherd.master.commands.rights import require_may_submit
from gridherd.master.commands.submitting import accept, announcement, check_only, was_turned_away
from gridherd.model.attempts import Part
from gridherd.model.refusals import Refused
from gridherd.model.spec import JobSpec
from gridherd.wire import frames


async def qrsh(call: Call) -> int:
    with errors_of("qrsh"):
        return await _start("qrsh", call)


async def qlogin(call: Call) -> int:
    with errors_of("qlogin"):
        return await _start("qlogin", call)


async def _start(name: str, call: Call) -> int:
    parsed = parse_interactive(name, call.invocation, call.engine.state.hosts, time.time())
    spec, draft = parsed.spec, parsed.draft
    for warning in draft.warnings:
        call.err(f"warning: {warning}")
    if parsed.host is not None:
        return await _inherit(call, spec, parsed.host, verbose="verbose" in draft.switches)
    if call.access.in_system_cluster:
        require_may_submit(call)
    if check_only(call, spec, draft.validation, show="verify" in draft.switches):
        return 0
    job = await accept(call, spec, draft.validation)
    verbose = name == "qlogin" or "verbose" in draft.switches
    if verbose:
        call.out(announcement(job))
        call.err("waiting for interactive job to be scheduled ...")
    if was_turned_away(call, job, f'Your "{name}" request could not be scheduled, try again later.'):
        return 1
    if verbose and (live := call.engine.state.jobs.get(job.id)) and live.running:
        call.err(f"Your interactive job {job.id} has been successfully scheduled.")
        call.err(f"Establishing builtin session to host {live.running[1].host} ...")
    return _hand_over(call, str(job.id), spec)


async def _inherit(call: Call, spec: JobSpec, host: str, *, verbose: bool) -> int:
    state, (id, task) = call.engine.state, calling_task(call.invocation)
    if (job := state.jobs.get(id)) and not job.belongs_to(call.caller):
        raise CommandError(f"error: executing task of job {id} failed: it is not {call.caller.user}'s")
    try:
        check_text(spec)
        # Launchers may spell a host in full, or in other letters.
        short = host.partition(".")[0].lower()
        host = (
            host
            if host in state.hosts
            else next((known for known in state.hosts if known.lower() == short), host)
        )
        if job and (whole := job.running.get(task)):
            spec = as_part_of(job.spec, whole.grant, spec, host)
        part = on_start_part(state, id, task, host, Part(spec, call.invocation.key), time.time())
    except Refused as refusal:
        raise CommandError(f"error: executing task of job {id} failed: {refusal}") from None
    await call.engine.commit()
    if verbose:
        call.err(f'Starting server daemon at host "{host}"')
    return _hand_over(call, str(part.id), spec)


def _hand_over(call: Call, name: str, spec: JobSpec) -> int:
    assert spec.session
    call.put(frames.SESSION, name + " terminal" * spec.session.terminal + " input" * spec.session.has_input)
    return 0
