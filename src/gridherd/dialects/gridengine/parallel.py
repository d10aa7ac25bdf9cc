"""Parallel jobs: slot ranges, and the host file."""

import re

from gridherd.model.attempts import Grant
from gridherd.model.layouts import MOST_SLOTS, SlotRanges

HOST_FILE = "pe_hostfile"
_SLOT_RANGE = re.compile(r"([0-9]{1,7})?(-)?([0-9]{1,7})?")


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


def format_slots(ranges: SlotRanges) -> str:
    """As with tasks, a range of two is written as a list."""
    return ",".join(
        str(low) if low == high else f"{low}{',' if high == low + 1 else '-'}{high}" for low, high in ranges
    )


def host_file(grant: Grant) -> str:
    return "".join(f"{share.host} {share.slots} {share.instance} UNDEFINED\n" for share in grant.shares)
