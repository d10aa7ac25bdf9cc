"""What an execd has put in a shepherd's charge. It is kept in a file that no shepherd can open.

All that an execd signals, removes or enforces comes from here, and nothing from a slate.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from gridherd.execd.cgroups import Counters
from gridherd.model.codec import Record, decode, encode

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Order

_BYTES = 2048


class Bounds(Record, frozen=True):
    """One attempt's limits. Instants are on the monotonic clock, which a restarted execd shares."""

    attempt: str = ""
    started: float = 0
    time_limit_at: float | None = None
    # Seconds from the warning to the kill, and then for the steps that follow the job.
    grace: float = 0
    epilogues: float = 0
    # How long it may go on after a suspension, for its warning or a checkpoint.
    suspension_delay: float = 0
    memory: float | None = None
    memory_name: str = ""
    leased: bool = False
    has_queue_steps: bool = False
    # Its cgroup's, before it started.
    counters: Counters = Counters()

    @classmethod
    def of(cls, order: Order, counters: Counters) -> Bounds:
        now, steps = time.monotonic(), order["commands"].keys()
        limits = [limit for limit in (order["soft_limit"], order["hard_limit"]) if limit]
        # Output may take any time to deliver, as the master may be away.
        delivers = "proc" in order and "sandbox" in order["proc"]
        warning = order["grace"] if order["warn_before_kill"] and "proc" not in order else 0
        return cls(
            order["attempt"],
            now,
            now + min(limits) if limits and not delivers else None,
            order["grace"] if order["warn_before_kill"] or order["soft_limit"] else 0,
            order["epilogue_limit"] * len({"after", "epilog", "clean"} & steps),
            warning + (order["checkpointing"]["timeout"] if order["checkpointing"] else 0),
            order["memory_limit"],
            order["memory_name"],
            order["leased"],
            bool({"prolog", "epilog"} & steps),
            counters,
        )


class Charge(Record, frozen=True):
    # `Account.ids`, or nothing in a personal cluster.
    user: str = ""
    # The process that the execd started: the keeper if there is a `user`, or else the shepherd.
    boot: str = ""
    pid: int = 0
    start: int = 0
    cgroup: str = ""
    # Each directory in which it has had a scratch root.
    tmps: tuple[str, ...] = ()
    bounds: Bounds = Bounds()


def read_charge(path: Path) -> Charge:
    try:
        return decode(path.read_bytes().partition(b"\n")[0], Charge)
    except (OSError, ValueError):
        # It is not synced, so a power cut may leave it empty.
        return Charge()


def write_charge(path: Path, charge: Charge, *, is_new: bool = False) -> None:
    """Raises OSError. Overwritten in place, so that it needs no new block on a full disk."""
    descriptor = os.open(path, os.O_WRONLY | (os.O_CREAT | os.O_EXCL) * is_new, 0o600)
    try:
        os.write(descriptor, f"{encode(charge)}\n".ljust(_BYTES * is_new).encode())
    finally:
        os.close(descriptor)
