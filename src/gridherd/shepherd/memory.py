"""How much resident memory some processes use."""

import os
from contextlib import suppress

_PAGE = os.sysconf("SC_PAGE_SIZE")


def resident(pids: list[int], limit: float) -> int:
    """Adding up resident sizes counts shared pages many times. Above the limit, each counts once."""
    sizes = {pid: _resident_size(pid) for pid in pids}
    if sum(sizes.values()) <= limit:
        return sum(sizes.values())
    return sum(_proportional_size(pid, size) for pid, size in sizes.items())


def own_peak() -> int:
    with open("/proc/self/status", "rb") as file:
        return int(file.read().partition(b"VmHWM:")[2].split(None, 1)[0]) * 1024


def say_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _resident_size(pid: int) -> int:
    with suppress(OSError, IndexError), open(f"/proc/{pid}/statm", "rb") as file:
        return int(file.read().split()[1]) * _PAGE
    return 0


def _proportional_size(pid: int, resident_size: int) -> int:
    """This walks the process's page tables, which is slow."""
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    except PermissionError:
        return resident_size
    except OSError:
        return 0
