"""The route that runs a command."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from gridherd.classad import OverLimit
from gridherd.core.grid_users import acting_for
from gridherd.core.roles import Role
from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master import sessions
from gridherd.master.access.identity import Caller, caller_in
from gridherd.master.bodies import record_in
from gridherd.master.commands import condor_control
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_history import condor_history
from gridherd.master.commands.condor_q import condor_q
from gridherd.master.commands.condor_qedit import condor_prio, condor_qedit
from gridherd.master.commands.condor_status import condor_status, condor_version
from gridherd.master.commands.condor_submit import condor_submit
from gridherd.master.commands.condor_transfer_data import condor_transfer_data
from gridherd.master.commands.control import qdel, qhold, qrls
from gridherd.master.commands.qacct import qacct
from gridherd.master.commands.qalter import qalter
from gridherd.master.commands.qconf import qconf
from gridherd.master.commands.qhost import qhost
from gridherd.master.commands.qmod import qmod
from gridherd.master.commands.qquota import qquota
from gridherd.master.commands.qresub import qresub
from gridherd.master.commands.qrsh import qlogin, qrsh
from gridherd.master.commands.qselect import qselect
from gridherd.master.commands.qstat import qstat
from gridherd.master.commands.qsub import qsub
from gridherd.master.commands.reservations import qrdel, qrstat, qrsub
from gridherd.master.commands.rights import check_rights, require_scope
from gridherd.master.engine import Engine
from gridherd.model.api.problems import Problem
from gridherd.model.grid import GRID_JOB_VARIABLE
from gridherd.model.invocation import AnswersNeeded, FileContent, InputNeeded, Invocation
from gridherd.model.patterns import is_number
from gridherd.spool.database import CommitFailed
from gridherd.wire import frames

Command = Callable[[Call], Awaitable[int]]

COMMANDS: dict[str, Command] = {
    command.__name__: command
    for command in (
        *(qsub, qresub, qrsh, qlogin, qalter, qdel, qhold, qrls, qmod),
        *(qstat, qacct, qhost, qquota, qselect, qconf, qrsub, qrstat, qrdel),
        *(condor_control.COMMANDS),
        *(condor_qedit, condor_prio),
        *(condor_submit, condor_transfer_data),
        *(condor_q, condor_history, condor_status, condor_version),
    )
}


async def serve_command(engine: Engine, request: web.Request) -> web.StreamResponse:
    name = request.match_info["name"]
    if name not in COMMANDS:
        raise web.HTTPNotFound(text=f"the running master has no {name}; restart it with `gridherd down`")
    invocation = await record_in(request, Invocation)
    caller = caller_in(engine, request)
    require_scope(caller, name, invocation.arguments)
    caller = caller if caller.token else _inside_job(engine, caller, invocation)
    if caller.token or caller.in_system_cluster:
        invocation = replace(invocation, host=caller.submit_host)
    call = Call(engine, request, caller, _from_afar(engine, invocation) if caller.token else invocation)
    try:
        await _run_durably(COMMANDS[name], call)
    except InputNeeded as needed:
        call.discard()
        if needed.to_edit is None:
            call.put(frames.NEED_FILE, needed.path)
        else:
            call.put(frames.NEED_EDIT, needed.to_edit)
    except AnswersNeeded as wanted:
        call.discard()
        call.put(frames.NEED_ANSWERS, "\0".join([wanted.name, *wanted.questions]))
    return await call.finish()


def _inside_job(engine: Engine, caller: Caller, invocation: Invocation) -> Caller:
    """A command in a grid user's job is that user's. It is taken at its word, as it gains nothing by that."""
    id = invocation.environment.get(GRID_JOB_VARIABLE) or invocation.environment.get("JOB_ID", "")
    job = engine.state.jobs.get(int(id)) if is_number(id) else None
    who = acting_for(job, caller.identity) if job and job.running else caller.identity
    return caller._replace(identity=who, role=Role.USER) if who.grid else caller


def _from_afar(engine: Engine, invocation: Invocation) -> Invocation:
    """It counts as typed on the master's host, whatever it claims, and inside no job of this cluster."""
    environment = {name: value for name, value in invocation.environment.items() if name != "JOB_ID"}
    invocation = replace(invocation, environment=environment)
    cell = Path(engine.home.cell_defaults)
    if not invocation.defaults or not cell.is_file():
        return invocation
    files = invocation.files | {str(cell): FileContent(frames.to_text(cell.read_bytes()))}
    return replace(invocation, defaults=(str(cell), *invocation.defaults), files=files)


async def _run_durably(command: Command, call: Call) -> None:
    """A failed commit may have reached the disk, and it frees the ballast. So the command runs again."""
    mark = call.engine.logs.mark()
    for last_try in False, True:
        try:
            code = await _run(command, call)
            await call.engine.commit()
            await call.engine.logs.written_since(mark, call.access.identity)
        except CommitFailed as failure:
            call.discard()
            if call.has_replied:
                # To the client this is a crash, and it knows whether it can carry on.
                return
            if not last_try:
                continue
            call.err(f"error: {failure}")
            code = 1
        call.put(frames.EXIT, str(code))
        return


async def _run(command: Command, call: Call) -> int:
    try:
        check_rights(command.__name__, call)
        return await command(call)
    except HelpWanted as usage:
        call.out(str(usage))
        return 0
    except Problem as problem:
        call.err(f"denied: {problem}" if problem.status == 403 else f"error: {problem}")
        return 1
    except OverLimit as error:
        call.err(f"Error: {error}")
        return 1
    except CommandError as error:
        call.err(str(error))
        return error.code


def command_routes(engine: Engine) -> list[web.RouteDef]:
    return [
        web.post("/internal/commands/{name}", partial(serve_command, engine)),
        web.post(sessions.ROUTE, sessions.Sessions(engine).serve),
    ]
