"""`NTDomain`, without which a Windows host of an HTCondor pool cannot tell whose job it has."""

import re
from enum import IntEnum

from gridherd.classad import Expr, parse, quote, tree
from gridherd.core.condor.implied import SYSTEM_NAMES
from gridherd.model.condor.ads import TextAd
from gridherd.model.refusals import Refusal, Refused

# As in "WINDOWS", "WINNT51" and "Windows10".
_WINDOWS_NAME = re.compile(r"\bwin\w*", re.IGNORECASE)
_NAMES_TRIED = 10


class Aim(IntEnum):
    ELSEWHERE = 0
    WINDOWS_TOO = 1
    WINDOWS = 2


def nt_domain(default: str | None, given: str | None, requirements: str | None) -> str | None:
    """A job that would take another system as well can do without. Raises `Refused`."""
    if given not in (None, '""', "undefined") or not _WINDOWS_NAME.search(requirements or ""):
        return given
    aim = _aim_of(parse(requirements or "").root)
    if aim is Aim.WINDOWS and not default:
        raise Refused(Refusal.NO_NT_DOMAIN)
    return quote(default) if aim and default else given


def _aim_of(node: tree.Node) -> Aim:
    node = tree.bare(node)
    if not (isinstance(node, tree.Chain) and node.operators[0] in ("&&", "||")):
        return _aim_of_term(Expr(node))
    aims = set(map(_aim_of, node.parts))
    return max(aims) if node.operators[0] == "&&" or len(aims) == 1 else Aim.WINDOWS_TOO


def _aim_of_term(term: Expr) -> Aim:
    """It is tried on hosts of the systems that it names, as `OpSys != "WINDOWS"` names one too."""

    def takes(system: str) -> bool:
        return term.holds(None, TextAd(dict.fromkeys(SYSTEM_NAMES, quote(system))), now=0)

    if SYSTEM_NAMES.isdisjoint(name for _, name in term.references):
        return Aim.ELSEWHERE
    named = _WINDOWS_NAME.findall(term.text)[:_NAMES_TRIED]
    if not named or takes("") or not any(map(takes, [*named, "WINDOWS"])):
        return Aim.ELSEWHERE
    return Aim.WINDOWS_TOO if takes("LINUX") else Aim.WINDOWS
