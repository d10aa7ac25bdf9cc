"""The process that reads and writes a user's files on the submit side, so that the master never does.

The master hands it one socket for each errand, and it forks for each: a slow disk holds up no other
transfer. It exits when the master does.
"""

from __future__ import annotations

import os
import signal
import socket
import sys
import traceback
from contextlib import suppress

from gridherd.transfer import channel, chores, streams
from gridherd.transfer.channel import Channel, pack_failure
from gridherd.transfer.receiving import Receiver, copy
from gridherd.transfer.sending import Sender
from gridherd.wire.files import remove_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.transfer.errands import Errand


def run(link: Channel) -> None:
    errand: Errand = link.expect_value(channel.ERRAND)
    if "send" in errand and "receive" in errand:
        link.put(channel.DONE, pack_failure(copy(errand["send"], errand["receive"])[1]))
    elif "send" in errand:
        Sender(errand["send"]).send(link)
    elif "receive" in errand:
        with Receiver(errand["receive"]) as receiver:
            receiver.receive(link)
    elif "append" in errand:
        streams.append(link, errand["append"])
    elif "chores" in errand:
        chores.do_all(link, errand["chores"], errand["go_on"])
    elif "read" in errand:
        chores.read_out(link, *errand["read"])
    else:
        for path in errand["remove"]:
            remove_tree(path)
        link.put(channel.DONE)


def main() -> None:
    master = socket.socket(fileno=int(sys.argv[1]))
    os.umask(0o022)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(master, 1, 1)[1]:
        # If it cannot fork, the errand is cut off, and whoever wanted it asks again.
        with suppress(OSError):
            if os.fork() == 0:
                master.close()
                _serve(descriptors[0])
        os.close(descriptors[0])


def _serve(descriptor: int) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        run(Channel(descriptor))
    except ConnectionError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
