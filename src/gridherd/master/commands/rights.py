"""Which scope each command needs, who may run it at all, and Grid Engine's words for those who may not."""

from collections.abc import Collection, Sequence

from gridherd.core.roles import Role
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master.access.identity import Caller
from gridherd.master.commands.call import Call
from gridherd.model.issuers import GridScope
from gridherd.model.jobs import Hold
from gridherd.model.tokens import Scope

_SUBMITTING = ("qsub", "qresub", "qrsh", "qlogin", "condor_submit")
_CANCELLING = "qdel", "condor_rm"
# A command that is not listed needs `admin`.
_SCOPES = {
    **dict.fromkeys((*_SUBMITTING, "qrsub", "condor_transfer_data"), Scope.SUBMIT),
    **dict.fromkeys("qstat qacct qhost qquota qselect qrstat".split(), Scope.READ),
    **dict.fromkeys("condor_q condor_history condor_status condor_version".split(), Scope.READ),
    **dict.fromkeys("qalter qdel qhold qrls qmod qrdel condor_qedit condor_prio".split(), Scope.CONTROL),
    **dict.fromkeys("condor_hold condor_release condor_rm condor_vacate_job".split(), Scope.CONTROL),
    **dict.fromkeys("condor_suspend condor_continue".split(), Scope.CONTROL),
}


def require_scope(caller: Caller, command: str, words: Sequence[str]) -> None:
    if (scope := scope_of(command, words)) is Scope.CONTROL:
        caller.require_on_grid(GridScope.CANCEL if command in _CANCELLING else GridScope.MODIFY)
    caller.require(scope)


def scope_of(command: str, words: Sequence[str]) -> Scope:
    only_shows = command == "qconf" and (not words or words[0].startswith(("-s", "-help", "--help")))
    return Scope.READ if only_shows else _SCOPES.get(command, Scope.ADMIN)


def check_rights(command: str, call: Call) -> None:
    """Whose job it is, is for each command to ask."""
    access, user = call.access, call.caller.user
    # `qrsh -inherit` must work wherever a job runs, so `qrsh` asks for itself.
    if command in _SUBMITTING and not (command == "qrsh" and access.in_system_cluster):
        require_may_submit(call)
    if command == "condor_transfer_data" and not (access.may_submit or access.in_system_cluster):
        raise CommandError(f'denied: "{user}" cannot write the files of the cluster\'s owner')
    if (scope := scope_of(command, call.invocation.arguments)) is Scope.ADMIN:
        require_manager(call)
    # Those who cannot submit have no jobs of their own to control.
    if scope is not Scope.READ and not (access.may_submit or access.in_system_cluster):
        require_operator(call)
    if command in ("qrsub", "qrdel") and call.caller.grid:
        require_operator(call)
    if command == "qrsub" and not call.engine.state.settings.is_listed(call.caller, ["arusers"]):
        require_manager(call, 'or in userset "arusers"')


def require_may_submit(call: Call) -> None:
    if not call.access.may_submit:
        raise CommandError(f'denied: "{call.caller.user}" cannot run jobs, as {call.access.barred}')


def why_no_holds(call: Call, holds: Collection[Hold], verb: str) -> str | None:
    """`verb` is "set" or "remove"."""
    for hold, role in (Hold.SYSTEM, Role.MANAGER), (Hold.OPERATOR, Role.OPERATOR):
        if hold in holds and call.access.role < role:
            return (
                f'denied: "{call.caller.user}" must be {role.name.lower()} to {verb} {role.name.lower()} hold'
            )
    return None


def cannot_change(call: Call, job: int) -> str:
    return f'denied: "{call.caller.user}" must be at least owner of job {job} to change job attributes'


def cannot_delete(call: Call, kind: str, id: int | str) -> str:
    return f'{call.caller.user} - you do not have the necessary privileges to delete the {kind} "{id}"'


def cannot_modify(call: Call, kind: str, name: int | str) -> str:
    return f'{call.caller.user} - you have no permission to modify {kind} "{name}"'


def require_operator(call: Call, purpose: str = "for this operation") -> None:
    if not call.access.controls_all:
        raise CommandError(f'denied: "{call.caller.user}" must be operator {purpose}')


def require_manager(call: Call, purpose: str = "for this operation") -> None:
    if call.access.role < Role.MANAGER:
        raise CommandError(f'denied: "{call.caller.user}" must be manager {purpose}')
