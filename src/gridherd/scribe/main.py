"""The scribe's link to the master, which is its standard input.

The first line from the master names the journal. Each other is a posting, or a number: the outbox
holds nothing below that position.
"""

import json
import os
import select
import sys
import threading
import time
import traceback
from contextlib import suppress

from gridherd.scribe.desk import Desk
from gridherd.scribe.journal import Journal
from gridherd.scribe.postings import read_posting
from gridherd.wire.deputy import LINK, own_home, report_for_duty

LAST_SECONDS = 2


def main() -> None:
    report_for_duty()
    journal = _open_journal()
    os.umask(0o022)
    threading.excepthook = _crash
    desk, unread = Desk(journal, _tell), b""
    with suppress(ConnectionError):
        while True:
            if not select.select([LINK], [], [], desk.supervise())[0]:
                continue
            if not (received := os.read(LINK, 2**18)):
                break
            *lines, unread = (unread + received).split(b"\n")
            for line in lines:
                if line.isdigit():
                    journal.forget_before(int(line))
                else:
                    desk.take(*read_posting(line))
    # The master has stopped, and it may be long before the next one sends these again.
    deadline = time.monotonic() + LAST_SECONDS
    while not desk.is_written and time.monotonic() < deadline:
        time.sleep(0.01)
    os._exit(0)


def _open_journal() -> Journal:
    with open(LINK, "rb", buffering=0, closefd=False) as link:
        if not (name := link.readline().decode().strip()):
            sys.exit()
    os.makedirs(directory := own_home().journals, exist_ok=True)
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
    return Journal(*(os.open(f"{directory}/{name}.{half}", flags, 0o600) for half in "ab"))


def _tell(**news: object) -> None:
    rest = json.dumps(news).encode() + b"\n"
    with suppress(ConnectionError):
        while rest:
            rest = rest[os.write(LINK, rest) :]


def _crash(failure: threading.ExceptHookArgs) -> None:
    """The master starts another scribe, whereas a lost thread would keep its postings for ever."""
    traceback.print_exception(failure.exc_value)
    os._exit(1)
