"""Scenario files: shell steps, each run in a new bash in the same directory.

A line begins with one of these signs:

    # A comment.
    % COMMAND         prepares or waits: it must succeed, and its output is not compared
    $ COMMAND         is compared: standard output, standard error and exit code
    > MORE            continues the command on a new line
    mask: NAME ...    hides more of this step's times, hosts, paths or loads
    differs: TOPIC    the step differs on purpose, by this row of the table of differences
    - LINE            then only the peer prints this, with [stderr] and [exit N] as in a failure's report
    + LINE            and only gridherd this. All other lines must still agree.
"""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Step:
    place: str
    command: str
    compared: bool
    masks: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)


def parse(text: str, name: str) -> list[Step]:
    steps: list[Step] = []
    for number, line in enumerate(text.splitlines(), 1):
        sign, _, rest = line.partition(" ")
        last = steps[-1] if steps else None
        if sign in ("$", "%"):
            steps.append(Step(f"{name}:{number}", rest, compared=sign == "$"))
        elif sign == ">" and last:
            last.command += f"\n{rest}"
        elif sign == "mask:" and last and last.compared:
            last.masks += rest.split()
        elif sign == "differs:" and last and last.compared:
            last.rows.append(rest)
        elif sign in ("-", "+") and last and last.rows:
            last.pinned.append(line.rstrip())
        elif line and not line.startswith("#"):
            raise ValueError(f"{name}:{number}: this line means nothing here: {line}")
    return steps


def load(path: Path) -> list[Step]:
    return parse(path.read_text(), path.name)
