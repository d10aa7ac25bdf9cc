"""Parallel jobs: slot ranges, the host file, and start and stop procedures."""

import re
import shlex

from gridherd.model.attempts import Grant
from gridherd.model.layouts import MOST_SLOTS, SlotRanges

HOST_FILE = "pe_hostfile"
_SLOT_RANGE = re.compile(r"([0-9]{1,7})?(-)?([0-9]{1,7})?")
_PLACEHOLDER = re.compile(r"\$(\w+)")
# Each placeholder of a procedure, and the job's variable that has its value.
_VARIABLES = {
    "host": "HOSTNAME",
    "ja_task_id": "SGE_TASK_ID",
    "job_id": "JOB_ID",
    "job_name": "JOB_NAME",
    "job_owner": "USER",
    "pe": "PE",
    "pe_hostfile": "PE_HOSTFILE",
    "pe_slots": "NSLOTS",
    "queue": "QUEUE",
    "sge_cell": "SGE_CELL",
    "sge_root": "SGE_ROOT",
}


def parse_slots(text: str) -> SlotRanges:
    """Read `8`, `4-16`, `4-`, `-16`, or a list of those."""
    ranges = []
    for item in text.split(","):
        match = _SLOT_RANGE.fullmatch(item.strip())
        if not match or not (match[1] or match[3]) or (match[3] and not match[2]):
            raise ValueError(
                f'Numerical value invalid!\n"{text}" is not a slot range such as 8, 4-16 or 16,8,4'
            )
        low = int(match[1] or 1)
        high = int(match[3] or MOST_SLOTS) if match[2] else low
        ranges.append((min(low, high), max(low, high)))
    return tuple(ranges)


def host_file(grant: Grant) -> str:
    return "".join(f"{share.host} {share.slots} {share.instance} UNDEFINED\n" for share in grant.shares)


def check_procedure(text: str) -> str:
    words = shlex.split(text)
    if not words[0].startswith(("/", "$")):
        raise ValueError("a procedure must start with an absolute path, and runs as the job's owner")
    for name in _PLACEHOLDER.findall(" ".join(words)):
        if name not in _VARIABLES:
            raise ValueError(f"unknown variable ${name}; there are ${', $'.join(_VARIABLES)}")
    return text


def procedure(text: str, environment: dict[str, str]) -> list[str]:
    """It is split into words first, so that no value can add a word."""
    values = {name: environment[variable] for name, variable in _VARIABLES.items()}
    values["ja_task_id"] = values["ja_task_id"].replace("undefined", "0")
    return [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in shlex.split(text)]
