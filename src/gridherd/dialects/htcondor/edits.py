"""The command lines of `condor_qedit` and `condor_prio`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gridherd.classad import BadExpression, is_name, parse
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import ELSEWHERE, Option, Selection, Syntax, is_job

QEDIT = Syntax(
    "condor_qedit [options] CLUSTER.PROC | CLUSTER | USER ... NAME VALUE | NAME=VALUE ...",
    (
        Option("constraint", "the jobs for which it is true", "EXPRESSION"),
        Option("owner", "this user's jobs", "USER"),
        Option("dry-run", "only say whether it could be done", least=3),
    ),
    (*ELSEWHERE, "edits", "forward", "jobids"),
)
PRIO = Syntax(
    "condor_prio -p PRIORITY | +CHANGE | -CHANGE  CLUSTER.PROC | CLUSTER | USER ...",
    (Option("p", "set the priority", "PRIORITY"), Option("all", "all jobs")),
)
NOTHING_SET = "Transaction failed.  No attributes were set."


class Editing(NamedTuple):
    selection: Selection
    # Canonical expressions, by name.
    edits: dict[str, str]
    dry_run: bool

    def nothing_found(self) -> CommandError:
        chosen, name = self.selection, next(iter(self.edits))
        terms = [
            *(f"ClusterId == {id} " for id in chosen.clusters),
            *(f"ClusterId == {id} && ProcId == {proc}" for id, proc in chosen.procs),
            *(f'Owner=="{user}"' for user in chosen.owners),
            *chosen.constraints,
        ]
        where = f"by constraint: ( {' '.join(f'({term})' for term in terms)} )"
        if len(terms) == len(chosen.procs) == 1:
            where = "for job {}.{}.".format(*chosen.procs[0])
        return CommandError(f'Failed to set attribute "{name}" {where}\nQueue t{NOTHING_SET[1:]}')


class Prioritising(NamedTuple):
    selection: Selection
    number: int
    is_change: bool


def parse_qedit(arguments: Sequence[str]) -> Editing:
    selection, edits, dry_run = Selection(), dict[str, str](), False
    rest = list(reversed(arguments))
    while rest:
        word = rest.pop()
        if word.startswith("-"):
            taken = [word, *(rest.pop() for _ in QEDIT.find(word).takes.split() if rest)]
            ((option, values),) = QEDIT.words(taken)
            dry_run |= option == "dry-run"
            (selection.owners if option == "owner" else selection.constraints).extend(values)
        elif is_job(word) or not (selection.names_jobs or selection.constraints or "=" in word):
            selection.add(word)
        elif "=" in word:
            edits.update([_edit(*word.split("=", 1))])
        elif rest:
            edits.update([_edit(word, rest.pop())])
        else:
            raise QEDIT.error(f"condor_qedit : expression required after attribute {word}")
    if not edits:
        raise QEDIT.error("condor_qedit : Error - no attributes specified.")
    if not (selection.names_jobs or selection.constraints):
        raise QEDIT.error("condor_qedit : Error - no jobs specified.")
    return Editing(selection, edits, dry_run)


def parse_prio(arguments: Sequence[str]) -> Prioritising:
    selection, everyone, number, is_change = Selection(), False, "", False
    for option, values in PRIO.words(arguments):
        if option == "all":
            everyone = True
        elif option or values[0].startswith(("+", "-")):
            number, is_change = values[0], not option
        else:
            selection.add(values[0])
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", number):
        raise PRIO.error("You must specify a new priority or priority adjustment.")
    if not (everyone or selection.names_jobs):
        raise PRIO.error("You did not specify any jobs")
    if everyone:
        PRIO.refuse_all_with_named(selection)
    return Prioritising(selection, int(number), is_change)


def _edit(name: str, text: str) -> tuple[str, str]:
    if not is_name(name := name.strip()):
        raise CommandError(
            f'Update aborted, illegal attribute-name specified for attribute "{name}".\n{NOTHING_SET}'
        )
    try:
        return name, parse(text, old=True).text
    except BadExpression:
        raise CommandError(f"Update aborted, illegal value for : {name}\n{NOTHING_SET}") from None
