"""The host's end of a proc's transfers. It waits for a master that is away, however long."""

from __future__ import annotations

import errno
import os
import time
from contextlib import suppress

from gridherd.transfer import manifest, streams
from gridherd.transfer.channel import Channel, Failure
from gridherd.transfer.receiving import Receiver, copy
from gridherd.transfer.sending import Sender
from gridherd.wire.exchange import Exchange, ProtocolError
from gridherd.wire.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from gridherd.transfer.errands import Item, Occasion, Sandbox

ROUTE = "/internal/transfers/{attempt}/{occasion}"
LONGEST_RETRY = 1.0


class Porter:
    """Its methods raise `Failure`, whose text is then the whole reason for a hold."""

    def __init__(self, sandbox: Sandbox, attempt: str) -> None:
        self._sandbox, self._attempt = sandbox, attempt
        self._directory = sandbox["directory"]
        # What it has moved, and what the sandbox holds.
        self.bytes = self.disk = 0

    def fetch(self) -> None:
        self._receive("inputs")
        size, failure = copy({"items": self._sandbox["urls"]}, {"directory": self._directory})
        self.bytes += size
        self._check(failure, "input", here=True)
        try:
            # What is restored was made by the proc, so it stays out of the manifest.
            manifest.write(self._sandbox["manifest"], self._directory)
        except OSError as error:
            self._check(Failure.of(f"writing to file {self._sandbox['manifest']}", error), "input", here=True)
        self.stream("first")
        if self._sandbox["restores"]:
            self._receive("restore")

    def stream(self, turn: streams.Turn) -> None:
        def send(link: Channel) -> None:
            size, failure = streams.send_rest(link, self._directory, names, turn)
            self._check(failure, "output", here=False)
            self.bytes += size if turn == "last" else 0

        if names := self._sandbox["streamed"]:
            self._call("streams", send)

    def deliver(self, items: list[Item]) -> None:
        self._measure()
        try:
            self._send("outputs", items)
        finally:
            self.stream("last")

    def save(self, items: list[Item]) -> None:
        self._measure()
        self._send("save", items)

    def _measure(self) -> None:
        pending = [self._directory]
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        self.disk += entry.stat(follow_symlinks=False).st_size

    def _receive(self, occasion: Occasion) -> None:
        def receive(link: Channel) -> None:
            with Receiver({"directory": self._directory}) as receiver:
                receiver.receive(link)
            self.bytes += receiver.bytes
            self._check(receiver.senders_failure, "input", here=False)
            self._check(receiver.failure, "input", here=True)

        self._call(occasion, receive)

    def _send(self, occasion: Occasion, items: list[Item]) -> None:
        def send(link: Channel) -> None:
            sender = Sender(
                {
                    "items": items,
                    "partial": occasion == "outputs",
                    "within": self._directory,
                    "manifest": self._sandbox["manifest"],
                    "private": self._sandbox["private"],
                }
            )
            theirs = sender.send(link)
            self.bytes += sender.bytes
            self._check(sender.failure, what, here=True)
            self._check(theirs, what, here=False)

        what = "output" if occasion == "outputs" else "checkpoint"
        self._call(occasion, send)

    def _call(self, occasion: Occasion, talk: Callable[[Channel], None]) -> None:
        home, delay = Home(self._sandbox["home"]), 0.02
        while os.path.isdir(home.path):
            with suppress(FileNotFoundError, ConnectionError):
                link = _connect(home, ROUTE.format(attempt=self._attempt, occasion=occasion))
                try:
                    return talk(link)
                finally:
                    link.close()
            time.sleep(delay := min(delay * 1.5, LONGEST_RETRY))
        raise Failure("Transfer failure: the cluster's directory is gone", errno.ENOENT)

    def _check(self, failure: Failure | None, what: str, *, here: bool) -> None:
        if failure is None:
            return
        sides = [
            f"access point {self._sandbox['access_point']}",
            f"execution point {self._sandbox['execution_point']}",
        ]
        where, other = reversed(sides) if here else sides
        doing = "receiving files from" if here == (what == "input") else "sending files to"
        text = f"Transfer {what} files failure at {where} while {doing} {other}. Details: {failure.text}"
        raise Failure(text, failure.code)


def _connect(home: Home, route: str) -> Channel:
    exchange = Exchange(home)
    try:
        descriptor, unread = exchange.open_stream(route)
    except ProtocolError as refusal:
        raise Failure(f"Transfer failure: the master refuses it, as {refusal}", errno.EPERM) from None
    finally:
        exchange.close()
    return Channel(descriptor, bytes(unread))
