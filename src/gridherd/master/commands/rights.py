"""Which scope each command needs, and what those may not do who are not the cluster's owner."""

from collections.abc import Sequence

from gridherd.core.roles import Role
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import QHOLD
from gridherd.master.identity import Caller
from gridherd.model.issuers import GridScope
from gridherd.model.tokens import Scope

_SUBMITTING = ("qsub", "qresub", "qrsh", "qlogin", "condor_submit")
_RESERVING = "qrsub", "qrdel"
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
    words = call.invocation.arguments
    if command in _SUBMITTING and not call.access.may_submit:
        raise CommandError(f'denied: "{call.caller.user}" cannot run jobs, as {call.access.barred}')
    if call.access.role is Role.OWNER:
        return
    if command == "condor_transfer_data" and not call.access.may_submit:
        raise CommandError(f'denied: "{call.caller.user}" cannot write the files of the cluster\'s owner')
    if (scope := scope_of(command, words)) is Scope.ADMIN:
        require_manager(call)
    # Those who cannot submit have no jobs of their own to control.
    if scope is not Scope.READ and (not call.access.may_submit or command in _RESERVING):
        require_operator(call)
    if command in ("qhold", "qrls"):
        _check_holds(command, call)
    if command in _RESERVING and not call.engine.state.settings.is_listed(call.caller, ["arusers"]):
        require_manager(call, 'or in userset "arusers"')


def _check_holds(command: str, call: Call) -> None:
    letters = "".join(QHOLD.parse(call.invocation.arguments).items("-h"))
    if "s" in letters:
        require_manager(call, f"to {'set' if command == 'qhold' else 'remove'} manager hold", 10)
    if "o" in letters:
        require_operator(call)


def require_operator(call: Call) -> None:
    if not call.access.controls_all:
        raise CommandError(f'denied: "{call.caller.user}" must be operator for this operation')


def require_manager(call: Call, purpose: str = "for this operation", code: int = 1) -> None:
    if call.access.role < Role.MANAGER:
        raise CommandError(f'denied: "{call.caller.user}" must be manager {purpose}', code)
