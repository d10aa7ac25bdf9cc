"""A deputy's end of its link to the master. `master/deputies/summoning.py` explains what a deputy is."""

import os
import sys
from contextlib import suppress

from gridherd.wire.exchange import Exchange, ProtocolError
from gridherd.wire.home import Home
from gridherd.wire.log_files import open_rotated
from gridherd.wire.privileges import Account, python_command

ROUTE = "/internal/deputies/{ticket}"
# Set by an execd. A deputy without a ticket is the master's child, and has its link already.
TICKET_VARIABLE = "GRIDHERD_TICKET"
# Where a deputy keeps its own files.
DIRECTORY_VARIABLE = "GRIDHERD_DEPUTY_DIRECTORY"
LINK = 0
_MODULES = {
    "courier": "gridherd.transfer.courier",
    "scribe": "gridherd.scribe.main",
    "route": "gridherd.routes.deputy",
}


def command_of(kind: str, account: Account | None) -> list[str]:
    command = python_command(_MODULES[kind], account)
    # Unlike the others, a route needs the installation's packages.
    return ["-I" if kind == "route" and word == "-IS" else word for word in command]


def own_home() -> Home:
    return Home(os.environ[DIRECTORY_VARIABLE], is_system=False)


def own_log() -> str:
    return f"{own_home().path}/deputies.log"


def dial(ticket: str) -> int:
    """Return the descriptor of a link that the master has asked for. Raises OSError."""
    exchange = Exchange(Home(os.environ["GRIDHERD_HOME"]))
    try:
        descriptor, _ = exchange.open_stream(ROUTE.format(ticket=ticket))
    except ProtocolError as refusal:
        raise ConnectionRefusedError(f"the master refuses it: {refusal}") from None
    finally:
        exchange.close()
    # The master waits for this, so that nothing of the link is read along with the headers.
    os.write(descriptor, b"\n")
    return descriptor


def report_for_duty() -> bool:
    """Put the link on standard input. Return whether an execd has started this."""
    os.umask(0o077)
    if (ticket := os.environ.pop(TICKET_VARIABLE, None)) is None:
        return False
    try:
        os.dup2(link := dial(ticket), LINK)
    except OSError as error:
        sys.exit(f"it can't reach the master: {error}")
    os.close(link)
    # Until here, the execd passes on what is printed as the reason for a failed start.
    os.dup2(1, 2)
    with suppress(OSError), open(open_rotated(own_log()), "ab") as log:
        os.dup2(log.fileno(), 2)
    return True


def await_dismissal(link: int) -> None:
    """The master's server drops what it has not read yet when a caller hangs up, so it hangs up first."""
    with suppress(OSError):
        while os.read(link, 2**16):
            pass
