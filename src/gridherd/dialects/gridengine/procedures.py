"""The commands that an administrator gives a queue, or a parallel or checkpointing environment.

A shell runs them. Each pseudo-variable becomes a quoted reference to one of the shell's arguments,
so its value is one word, and never code.
"""

import re
import signal
from collections.abc import Collection, Mapping

from gridherd.shepherd.protocol import JOB_PID

# Each pseudo-variable, and the job's variable that has its value.
_COMMON = {
    "host": "HOSTNAME",
    "ja_task_id": "SGE_TASK_ID",
    "job_id": "JOB_ID",
    "job_name": "JOB_NAME",
    "job_owner": "USER",
    "queue": "QUEUE",
    "sge_cell": "SGE_CELL",
    "sge_root": "SGE_ROOT",
}
_OF_PARALLEL = _COMMON | {"pe": "PE", "pe_hostfile": "PE_HOSTFILE", "pe_slots": "NSLOTS"}
PARALLEL_VARIABLES = tuple(_OF_PARALLEL)
# The shepherd learns these only when it opens the files.
_PATHS = {"stdout_path": "${SGE_STDOUT_PATH}", "stderr_path": "${SGE_STDERR_PATH}"}
QUEUE_VARIABLES = (*_OF_PARALLEL, *_PATHS)
CHECKPOINT_VARIABLES = (*_COMMON, "ckpt_dir", "ckpt_signal", "job_pid")
_TOKEN = re.compile(r"\$([A-Za-z_]\w*)|\$\(|.", re.DOTALL)
_NOT_ONE_PROGRAM = re.compile(
    r"[;|(\n]|(?<![<>])&|^\s*(\w+=|[.:!{]\s|(cd|command|eval|exec|exit|export|read|set|source|time|trap|ulimit|wait)\b)"
)


def check_procedure(known: Collection[str], text: str) -> str:
    if re.match(r"[\w.-]+@/", text):
        raise ValueError("a command runs as the job's owner, and cannot name another user")
    _script(text, dict.fromkeys(known, ""))
    return text


def signal_number(text: str) -> int:
    name = "SIG" + text.upper().removeprefix("SIG")
    if name in signal.Signals.__members__:
        return signal.Signals[name]
    if text.isascii() and text.isdigit() and len(text) <= 2 and int(text) in signal.valid_signals():
        return int(text)
    raise ValueError(f'"{text}" is not a signal')


def procedure(
    text: str, environment: Mapping[str, str], more: Mapping[str, str], *, is_job: bool = False
) -> list[str]:
    """With `is_job`, the command takes the job's place, so `$job_pid` is its own."""
    values = {name: environment.get(variable, "") for name, variable in _OF_PARALLEL.items()}
    values |= {"ja_task_id": values["ja_task_id"].replace("undefined", "0"), **more, "job_pid": JOB_PID}
    references = {name: f"${{{position}}}" for position, name in enumerate(values, 1)}
    script = _script(text, references | _PATHS | ({"job_pid": "$$"} if is_job else {}))
    return ["/bin/sh", "-c", in_place_of_shell(script) if is_job else script, "sh", *values.values()]


def in_place_of_shell(line: str) -> str:
    """A shell that stayed as the first process would die of the signals meant for the program."""
    return line if _NOT_ONE_PROGRAM.search(line) else f"exec {line}"


def _script(text: str, references: Mapping[str, str]) -> str:
    # The open quote, if any, at each level of `$(...)`.
    pieces, quotes, escaped = [], [""], False
    for token in _TOKEN.finditer(text):
        piece, name, quote = token[0], token[1], quotes[-1]
        if escaped:
            escaped = False
        elif name and name not in references:
            raise ValueError(f'unknown variable "{name}"; there are ${", $".join(sorted(references))}')
        elif name:
            piece = {"": '"{}"', '"': "{}", "'": "'\"{}\"'"}[quote].format(references[name])
        elif piece == "\\":
            escaped = quote != "'"
        elif piece in "'\"" and quote in ("", piece):
            quotes[-1] = "" if quote else piece
        elif (piece == "$(" and quote != "'") or (piece == "(" and not quote):
            quotes.append("")
        elif piece == ")" and not quote and len(quotes) > 1:
            quotes.pop()
        pieces.append(piece)
    if quotes != [""]:
        raise ValueError("a quote or bracket is not closed")
    return "".join(pieces)
