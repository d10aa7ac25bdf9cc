"""All that a translation knows of who asks, and where."""

from dataclasses import dataclass

from gridherd.model.spec import Origin


@dataclass(frozen=True, slots=True)
class Context:
    user: str
    home: str
    # The job's own, for its event log and what is staged.
    directory: str
    # No other job has it. It names the scratch directory.
    unique: str
    origin: Origin = Origin()  # noqa: RUF009 (it is frozen)
    # The gateway's.
    host: str = "localhost"
    # Whether an output for which the request names no file goes to `stdout` or `stderr` in `directory`.
    keeps_output: bool = False
