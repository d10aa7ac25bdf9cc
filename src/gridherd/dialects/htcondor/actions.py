"""The command lines and messages of `condor_hold`, `condor_rm` and their like."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gridherd.dialects.htcondor.arguments import Option, Selection, Syntax

_CHOOSING = (
    Option("constraint", "the jobs for which it is true", "EXPRESSION"),
    Option("all", "all jobs"),
)
_REASON = Option("reason", "say why, in the job's ad and log", "TEXT")


class Action(NamedTuple):
    command: str
    verb: str
    done: str
    # What a proc is that it cannot be done to.
    unfit: str
    options: tuple[Option, ...] = ()

    @property
    def syntax(self) -> Syntax:
        synopsis = f"{self.command} [options] CLUSTER.PROC | CLUSTER | USER ..."
        return Syntax(
            synopsis, (*_CHOOSING, *self.options), ("name", "pool", "addr", "long", "totals", "fast")
        )


HOLD = Action(
    "condor_hold",
    "hold",
    "held",
    "already held",
    (_REASON, Option("subcode", "set HoldReasonSubCode", "NUMBER")),
)
RELEASE = Action("condor_release", "release", "released", "not held to be released", (_REASON,))
REMOVE = Action(
    "condor_rm",
    "remove",
    "marked for removal",
    "already marked for removal",
    (_REASON, Option("forcex", "kill removed jobs at once, and do not wait for their hosts")),
)
FORCE = REMOVE._replace(
    done="removed locally (remote state unknown)", unfit="not in `X' state to be forcibly removed"
)
SUSPEND = Action("condor_suspend", "suspend", "suspended", "not running to be suspended")
CONTINUE = Action("condor_continue", "continue", "continued", "not running to be continued")
VACATE = Action("condor_vacate_job", "vacate", "vacated", "not running to be vacated")


@dataclass
class Order:
    action: Action
    reason: str
    subcode: int = 0
    # The procs that were named are served one by one, whatever the constraints.
    procs: list[tuple[int, int]] = field(default_factory=list)
    rest: Selection | None = None

    @property
    def subject(self) -> str:
        """What follows "all jobs" in a message about the rest."""
        assert self.rest
        clusters, owners, constraints = self.rest.clusters, self.rest.owners, self.rest.constraints
        named = [f"ClusterId == {id}" for id in clusters] + [f'Owner == "{user}"' for user in owners]
        if len(named) == 1 and not constraints:
            return f" in cluster {clusters[0]}" if clusters else f' of user "{owners[0]}"'
        terms = [*constraints, *filter(None, [" || ".join(named)])]
        whole = " && ".join(f"({term})" for term in terms)
        return f" matching constraint {whole if len(terms) == 1 else f'({whole})'}" if terms else ""


def parse_order(action: Action, arguments: Sequence[str], user: str) -> Order:
    selection, given = Selection(), dict[str, tuple[str, ...]]()
    for option, values in action.syntax.words(arguments):
        if not option:
            selection.add(values[0])
        elif option == "constraint":
            selection.constraints += values
        given[option] = values
    if given.keys().isdisjoint(("", "constraint", "all")):
        raise action.syntax.error("You did not specify any jobs")
    (reason,), (subcode,) = given.get("reason", (f"via {action.command}",)), given.get("subcode", ("0",))
    if not (subcode.removeprefix("-").isdecimal() and len(subcode) < 11):
        raise action.syntax.error(f"Invalid hold subcode: {subcode}")
    if "all" in given:
        action.syntax.refuse_all_with_named(selection)
    order = Order(FORCE if "forcex" in given else action, f"{reason} (by user {user})", int(subcode))
    order.procs, selection.procs = list(dict.fromkeys(selection.procs)), []
    if "all" in given:
        order.rest = Selection(constraints=selection.constraints)
    elif selection.names_jobs or selection.constraints:
        order.rest = selection
    return order
