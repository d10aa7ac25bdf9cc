"""The clauses that admission adds to a job's requirements, which speak of gridherd's own hosts."""

import os
import re

from gridherd.classad import Expr, tree

# That of the submitter, whose commands run on the master's machine, in HTCondor's spelling.
ARCHITECTURE = {"x86_64": "X86_64", "i686": "INTEL"}.get(os.uname().machine, os.uname().machine)

_SAME_FILES = "target.filesystemdomain==my.filesystemdomain"
_MET_BY_ANY_WORKER = {
    f'target.arch=="{ARCHITECTURE.lower()}"',
    'target.opsys=="linux"',
    _SAME_FILES,
    f"{_SAME_FILES}||target.hasfiletransfer",
}
_AMOUNT = re.compile(r"target\.(\w+)>=request\1")


def is_about_platform(clause: str) -> bool:
    """Whether it asks only for a host like the submitter's, which sees the submitter's files."""
    return _plain(clause) in _MET_BY_ANY_WORKER


def resource_counted_by(clause: str) -> str | None:
    """In lower case, if the clause only repeats a request."""
    return found[1] if (found := _AMOUNT.fullmatch(_plain(clause))) else None


def without_platform(requirements: Expr) -> str:
    """For a pool, which implies its own. The job's own clauses come first, in brackets, and all stay."""
    root = requirements.root
    if not (isinstance(root, tree.Chain) and root.operators[0] == "&&"):
        return requirements.text
    first, *others = (Expr(part).text for part in root.parts)
    # With none of its own, admission's first is that for the architecture.
    own = [first] * (not (is_about_platform(first) and "arch" in first.lower()))
    return " && ".join([*own, *(text for text in others if not is_about_platform(text))]) or "true"


def _plain(clause: str) -> str:
    return re.sub(r"[() ]", "", clause).lower()
