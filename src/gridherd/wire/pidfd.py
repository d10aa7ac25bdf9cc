"""Descriptors of processes.

`os` and `signal` have these calls only if Python was built with the headers of Linux 5.3, and conda's is not.
"""

import ctypes
import os

# Recent calls have one number on all architectures but Alpha and MIPS.
_PIDFD_SEND_SIGNAL = 424
_PIDFD_OPEN = 434
_libc = ctypes.CDLL(None, use_errno=True)


def open_process(pid: int) -> int:
    """The descriptor becomes readable when the process has exited."""
    return _call(_PIDFD_OPEN, pid, 0)


def send_signal(process: int, number: int) -> None:
    _call(_PIDFD_SEND_SIGNAL, process, number, 0, 0)


def _call(*words: int) -> int:
    result: int = _libc.syscall(*map(ctypes.c_long, words))
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result
