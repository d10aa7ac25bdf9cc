"""The process that reads and writes a user's files on the submit side, so that the master never does.

The master hands it a socket or a ticket for each errand, and it forks for each: a slow disk holds up no
other transfer. It exits when the master does.
"""

from __future__ import annotations

import os
import signal
import socket
import traceback
from contextlib import suppress

from gridherd.transfer import channel, chores, placing, spools, streams
from gridherd.transfer.channel import Channel, Failure, pack, pack_failure
from gridherd.transfer.receiving import Receiver, copy
from gridherd.transfer.sending import Sender
from gridherd.wire import deputy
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
        try:
            _tend_stores(link, errand)
        except ConnectionError:
            raise
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or str(error)
            link.put(channel.DONE, pack_failure(Failure(why, getattr(error, "errno", None) or 0)))
        else:
            link.put(channel.DONE)


def _tend_stores(link: Channel, errand: Errand) -> None:
    if "place" in errand:
        placing.place(errand["place"])
    elif "survey" in errand:
        spools.survey(link, errand["survey"])
    elif "measure" in errand:
        link.put(channel.SIZES, pack(spools.bytes_in(errand["measure"])))
    elif "listing" in errand:
        for file in spools.listing(*errand["listing"]):
            link.put(channel.DATA, pack(file))
    elif "fetch" in errand:
        spools.serve_file(link, *errand["fetch"])
    else:
        for path in errand["remove"]:
            remove_tree(path)


def main() -> None:
    has_tickets = deputy.report_for_duty()
    os.umask(0o022)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    master = socket.socket(fileno=deputy.LINK)
    with suppress(ConnectionError):
        if has_tickets:
            for line in master.makefile():
                _fork_for(line.strip())
        else:
            while descriptors := socket.recv_fds(master, 1, 1)[1]:
                _fork_for(descriptors[0])
                os.close(descriptors[0])


def _fork_for(link: int | str) -> None:
    # If it cannot fork, the errand is cut off, and whoever wanted it asks again.
    with suppress(OSError):
        if os.fork() == 0:
            _serve(link)


def _serve(link: int | str) -> None:
    try:
        os.dup2(1, deputy.LINK)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        run(Channel(descriptor := deputy.dial(link) if isinstance(link, str) else link))
        if isinstance(link, str):
            deputy.await_dismissal(descriptor)
    except ConnectionError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)
