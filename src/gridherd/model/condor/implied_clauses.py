"""The clauses that admission adds to a job's requirements, which speak of gridherd's own hosts."""

import os
import re

from gridherd.classad import Expr, tree

# That of the submitter, whose commands run on the master's machine, in HTCondor's spelling.
ARCHITECTURE = {"x86_64": "X86_64", "i686": "INTEL"}.get(os.uname().machine, os.uname().machine)

_SAME_FILES = "target.filesystemdomain==my.filesystemdomain"
_OWN_ARCH, _LINUX = f'target.arch=="{ARCHITECTURE.lower()}"', 'target.opsys=="linux"'
_MET_BY_ANY_WORKER = {_OWN_ARCH, _LINUX, _SAME_FILES, f"{_SAME_FILES}||target.hasfiletransfer"}
_AMOUNT = re.compile(r"target\.(\w+)>=request\1")


def is_about_platform(clause: str) -> bool:
    """Whether it asks only for a host like the submitter's, which sees the submitter's files."""
    return _plain(clause) in _MET_BY_ANY_WORKER


def resource_counted_by(clause: str) -> str | None:
    """In lower case, if the clause only repeats a request."""
    return found[1] if (found := _AMOUNT.fullmatch(_plain(clause))) else None


def for_pool(requirements: Expr, *, has_nt_domain: bool) -> str:
    """A job for another system loses the clauses for the submitter's. Any other is a Linux program."""
    root = requirements.root
    if not (isinstance(root, tree.Chain) and root.operators[0] == "&&"):
        return requirements.text
    # The job's own come first, in one pair of brackets.
    own, *implied = (Expr(part).text for part in root.parts)
    if _plain(own) == _OWN_ARCH or (_LINUX in map(_plain, implied) and not has_nt_domain):
        return requirements.text
    return " && ".join([own, *(text for text in implied if _plain(text) not in (_OWN_ARCH, _LINUX))])


def _plain(clause: str) -> str:
    return re.sub(r"[() ]", "", clause).lower()
