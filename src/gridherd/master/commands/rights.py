"""What a manager or an operator of another user's cluster may not do."""

from gridherd.core.roles import Role
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master.commands.call import Call
from gridherd.master.commands.control import QHOLD
from gridherd.master.identity import role_in

_SUBMITTING = ("qsub", "qresub", "qrsh", "qlogin", "condor_submit")


def check_rights(command: str, call: Call) -> None:
    if role_in(call.engine, call.caller) is Role.OWNER:
        return
    words = call.invocation.arguments
    if command in _SUBMITTING:
        raise CommandError(
            f'denied: "{call.caller.user}" cannot run jobs, as only the owner of a personal cluster can'
        )
    if command == "condor_transfer_data":
        raise CommandError(f'denied: "{call.caller.user}" cannot write the files of the cluster\'s owner')
    if command == "qconf" and words and not words[0].startswith(("-s", "-help")):
        require_manager(call)
    if command in ("qhold", "qrls") and "s" in "".join(QHOLD.parse(words).items("-h")):
        require_manager(call, f"to {'set' if command == 'qhold' else 'remove'} manager hold", 10)
    if command in ("qrsub", "qrdel") and not call.engine.state.settings.is_listed(call.caller, ["arusers"]):
        require_manager(call, 'or in userset "arusers"')


def require_manager(call: Call, purpose: str = "for this operation", code: int = 1) -> None:
    if role_in(call.engine, call.caller) < Role.MANAGER:
        raise CommandError(f'denied: "{call.caller.user}" must be manager {purpose}', code)
