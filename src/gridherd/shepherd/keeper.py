"""A shepherd's parent in a system cluster. It stays root's, so no job can stop it, kill it or leave it.

It reads nothing and takes no orders but SIGTERM. While it lives, all that the shepherd has started is
below it. It exits only when none of that is left.
"""

import os
import signal

from gridherd.shepherd import processes

# A shepherd that is stopped more often than this is being kept from its work.
STOPS_FORGIVEN = 3
_AWAITED = {signal.SIGCHLD, signal.SIGTERM}


def fork_shepherd(its_descriptors: list[int]) -> None:
    """Return in the child alone."""
    processes.become_subreaper()
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    if (shepherd := os.fork()) == 0:
        return
    for descriptor in its_descriptors:
        os.close(descriptor)
    status = _outlive(shepherd)
    processes.end_descendants()
    os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


def _outlive(shepherd: int) -> int:
    stops = 0
    while True:
        if signal.sigwait(_AWAITED) == signal.SIGTERM:
            os.kill(shepherd, signal.SIGKILL)
        changed, status = os.waitpid(shepherd, os.WNOHANG | os.WUNTRACED)
        if changed and os.WIFSTOPPED(status):
            stops += 1
            os.kill(shepherd, signal.SIGCONT if stops <= STOPS_FORGIVEN else signal.SIGKILL)
        elif changed:
            return status
