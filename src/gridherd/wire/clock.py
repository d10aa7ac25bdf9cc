"""The clock by which leases and elections are timed."""

import time


def uptime() -> float:
    """It never steps, and goes on while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
