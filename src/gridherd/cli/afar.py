"""What a command does when `GRIDHERD_URL` names its cluster. It never starts one."""

import sys
import time

from gridherd.wire.exchange import Exchange, ProtocolError
from gridherd.wire.remote import Remote

# How long a command waits for a master that went away in the middle of a request.
RESTART_PATIENCE = 30.0
QUIET_WAIT = 10.0


def reach(remote: Remote, patience: float) -> Exchange:
    began, delay, has_warned = time.monotonic(), 0.05, False
    while True:
        try:
            return Exchange(remote)
        except OSError as error:
            if (waited := time.monotonic() - began) >= patience:
                raise ProtocolError(f"cannot reach {remote.url}: {error.strerror or error}") from None
        if waited > QUIET_WAIT and not has_warned:
            print(f"gridherd: {remote.url} does not answer; waiting for it", file=sys.stderr, flush=True)
            has_warned = True
        time.sleep(delay := min(delay * 1.5, 2))
