"""A cluster's configuration, and the environment in which Slurm's commands answer as expected."""

import re
from typing import NamedTuple

from gridherd.dialects.slurm.jobs import Unreadable

SHOW_CONFIG = ("show", "config")
# Times that need no zone, and lists of tasks that are not cut at 64 characters.
ENVIRONMENT = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}


class Configuration(NamedTuple):
    version: str
    largest_array: int
    has_accounting: bool
    # When the controller was last started.
    booted_at: float


def read_configuration(text: str) -> Configuration:
    """From `scontrol show config`. Raises `Unreadable`."""
    values = dict(re.findall(r"^(\w+) *= (.*)$", text, re.M))
    try:
        # Each task counts as a job, and an array that needs all of the table would never get in.
        limits = [int(values["MaxArraySize"]), int(values["MaxJobCount"]) // 2]
        limits += map(
            int, re.findall(r"max_array_tasks=([0-9]+)", values.get("SchedulerParameters", ""), re.I)
        )
        accounting = "slurmdbd" in values.get("AccountingStorageType", "")
        version, booted_at = values["SLURM_VERSION"].strip(), float(values["BOOT_TIME"])
        return Configuration(version, max(1, min(limits)), accounting, booted_at)
    except (KeyError, ValueError) as error:
        raise Unreadable(f"scontrol show config printed no usable {error}") from error
