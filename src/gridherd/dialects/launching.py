"""What a shepherd's order takes from the attempt, whichever dialect its job came in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gridherd.dialects.gridengine import parallel
from gridherd.model.attempts import Attempt, Limits

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Command, Order, Recipe

STOP_PROCEDURE_SECONDS = 300


def to_order(recipe: Recipe, attempt: Attempt, lease_ends: float | None) -> Order:
    grant, limits = attempt.grant, attempt.grant.limits
    return {
        **recipe,
        "attempt": str(attempt.id),
        "files": {parallel.HOST_FILE: parallel.host_file(grant)} if grant.parallel else {},
        "soft_limit": limits.soft_time,
        "hard_limit": limits.hard_time,
        "memory_limit": limits.memory,
        "memory_name": limits.memory_name,
        "leased": grant.leased,
        "lease_ends": lease_ends,
    }


def confined(command: Command, limits: Limits) -> Command:
    if limits.of_processes or limits.niceness:
        command["niceness"] = limits.niceness
        command["rlimits"] = {
            f"RLIMIT_{kind.upper()}": [limits.of_processes.get(f"{side}_{kind}") for side in "sh"]
            for kind in {name[2:] for name in limits.of_processes}
        }
    return command
