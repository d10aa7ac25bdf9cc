"""A `qrsub` command line as an advance reservation."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from gridherd.dialects.gridengine.dates import DATE_FORMAT, parse_date
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.options import OPTIONS, Draft, Option, sets, switches
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.dialects.gridengine.script import Word
from gridherd.dialects.gridengine.submit import OptionReader, apply_options, check_name, errors_of
from gridherd.dialects.gridengine.text import Clock
from gridherd.model.invocation import Invocation
from gridherd.model.quantities import parse_duration
from gridherd.model.settings import AdvanceReservation
from gridherd.model.spec import Identity, Request


def _end(draft: Draft, text: str) -> None:
    draft.spec["end"] = parse_date(text, "-e", Clock(draft.invocation), draft.now)


RESERVATION_OPTIONS = {
    name: OPTIONS[name] for name in "-A -ckpt -help -l -masterq -N -now -pe -pe_alloc -q -terse".split()
} | {
    "-a": OPTIONS["-a"]._replace(purpose="when it starts, if not now"),
    "-d": Option("TIME", "how long it lasts", sets("duration", parse_duration)),
    "-e": Option(DATE_FORMAT, "when it ends", _end),
    "-maintenance": Option(
        "", "take the hosts of -q, or all, whole and whatever runs there", switches("maintenance")
    ),
    "-u": Option(
        "[!]USER|@LIST,...", "who may submit into it", sets("users", lambda text: tuple(split_list(text)))
    ),
    "-w": OPTIONS["-w"]._replace(value="e|v", purpose="with v, only check"),
}


@dataclass(frozen=True, slots=True)
class Qrsub:
    wanted: AdvanceReservation
    terse: bool
    only_check: bool


@errors_of("qrsub")
def parse_qrsub(invocation: Invocation, owner: Identity, hosts: Collection[str], now: float) -> Qrsub:
    words = [Word(argument) for argument in reversed(invocation.arguments)]
    options = OptionReader(invocation, "qrsub [options]", RESERVATION_OPTIONS).options(words)
    if words:
        raise CommandError(f'qrsub: invalid option argument "{words[-1].text}"')
    draft = apply_options(options, invocation, hosts, now, RESERVATION_OPTIONS)
    fields, maintenance = draft.spec, "maintenance" in draft.switches
    if maintenance and draft.request.keys() - {"queues"}:
        raise CommandError("qrsub: -maintenance takes whole hosts, which only -q selects")
    users = fields.get("users", ())
    check_name(label := fields.get("name", ""))
    if not (label + fields.get("account", "") + "".join(users)).isprintable():
        raise CommandError("qrsub: a name holds a control character, or is not UTF-8")
    start, end = _window(fields.get("not_before"), fields.get("end"), fields.get("duration"), now)
    wanted = AdvanceReservation(
        "",
        label=label,
        owner=owner,
        submitted_at=now,
        start=start,
        end=end,
        request=Request(**draft.request_fields()),
        request_key=invocation.key,
        account=fields.get("account"),
        allowed=tuple(user for user in users if not user.startswith("!")),
        barred=tuple(user[1:] for user in users if user.startswith("!")),
        maintenance=maintenance,
    )
    return Qrsub(wanted, "terse" in draft.switches, draft.validation in "vp")


def _window(
    start: float | None, end: float | None, duration: float | None, now: float
) -> tuple[float, float]:
    if duration == math.inf:
        raise CommandError("qrsub: an advance reservation must end")
    if duration is None:
        if end is None:
            raise CommandError("qrsub: give its end with -e, or its duration with -d")
        return start or now, end
    if start and end and end - start != duration:
        raise CommandError("qrsub: the duration is not the time from the start to the end")
    start = start or (end - duration if end else now)
    return start, start + duration
