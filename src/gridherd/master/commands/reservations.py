"""`qrsub`, `qrstat` and `qrdel`. As in Grid Engine, they complain on standard output."""

import time

from gridherd.core import advance
from gridherd.dialects.gridengine import advance_reports as reports
from gridherd.dialects.gridengine.advance import parse_qrsub
from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.rights import cannot_delete, require_operator
from gridherd.master.commands.verifying import FITS
from gridherd.model.patterns import fits_pattern, is_number
from gridherd.model.reasons import say_names
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.settings import AdvanceReservation

_USERS = Flag("USER,...", "these users' reservations, or all with '*'")
QRSTAT = Syntax(
    "qrstat [options]",
    {"-ar": Flag("ID,...", "show these in full"), "-u": _USERS, "-xml": Flag("", "print XML")},
    unsupported="-explain",
)
QRDEL = Syntax(
    "qrdel [options] ID|NAME...",
    {"-f": Flag("", "do not wait for word from its jobs' hosts"), "-u": _USERS},
    takes_jobs=True,
)


async def qrsub(call: Call) -> int:
    state, now = call.engine.state, time.time()
    parsed = parse_qrsub(call.invocation, call.caller, state.hosts, now)
    if parsed.wanted.maintenance:
        require_operator(call, "to take hosts for maintenance")
    try:
        granted = (advance.laid_out if parsed.only_check else advance.on_reserve)(state, parsed.wanted, now)
    except Refused as refusal:
        no_room = refusal.refusal is Refusal.NO_ROOM_TO_RESERVE
        call.out("verification: no suitable queues" if no_room and parsed.only_check else str(refusal))
        if no_room and call.invocation.terminal:
            call.err(
                "No slots that suit it are sure to be free then. A job without -l h_rt is never sure to end."
            )
        return 1
    if jobs := advance.jobs_in_the_way(state, granted) if granted.maintenance else []:
        call.err(f"warning: these jobs may still run there when it starts: {say_names(tuple(jobs), 20)}")
    if parsed.only_check:
        call.out(FITS)
    else:
        call.out(
            granted.name if parsed.terse else f"Your advance reservation {granted.name} has been granted"
        )
    return 0


async def qrstat(call: Call) -> int:
    arguments, now = QRSTAT.parse(call.invocation.arguments), time.time()
    ids = arguments.items("-ar")
    found = _owned(call, arguments.items("-u") or ["*" if ids else call.caller.user])
    found = [kept for kept in found if not ids or kept.name in ids]
    if "-xml" in arguments:
        await call.out_all(reports.as_xml(found, call.clock, now, in_full=bool(ids)))
    elif not ids:
        await call.out_all(reports.summary(found, call.clock, now))
    elif found:
        await call.out_all(reports.details(kept, call.clock, now) for kept in found)
    else:
        call.out(f"Following advance reservations do not exist:\n{', '.join(ids)}")
    return 1 if ids and not found else 0


async def qrdel(call: Call) -> int:
    arguments, code = QRDEL.parse(call.invocation.arguments), 0
    users, references = arguments.items("-u"), split_list(",".join(arguments.operands))
    if not users and not references:
        raise QRDEL.error("ERROR! no option argument")
    for reference in references or ["*"]:
        owned = _owned(call, users or ["*" if is_number(reference) else call.caller.user])
        if not (
            found := [kept for kept in owned if reference == kept.name or fits_pattern(kept.label, reference)]
        ):
            code = 1
            call.out(
                f'denied: advance_reservation "{reference}" does not exist'
                if references
                else f"There is no advance_reservation registered for the following users: {','.join(users)}"
            )
        for kept in found:
            if not call.access.sees_all_of_user(kept.owner.uid, None):
                call.out(cannot_delete(call, "advance_reservation", kept.name))
                code = 1
            elif advance.on_cancel(
                call.engine.state, kept, call.caller, time.time(), force="-f" in arguments
            ):
                call.out(f"{call.caller.user} has deleted advance_reservation {kept.name}")
            else:
                call.out(
                    f"{call.caller.user} has registered the advance_reservation {kept.name} for deletion"
                )
    return code


def _owned(call: Call, users: list[str]) -> list[AdvanceReservation]:
    known = sorted(
        call.engine.state.settings.all(AdvanceReservation).values(), key=lambda kept: int(kept.name)
    )
    return [kept for kept in known if any(fits_pattern(kept.owner.user, user) for user in users)]
