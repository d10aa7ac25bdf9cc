"""Frames as files. Each is written beside its place under another name, and renamed at the end."""

from __future__ import annotations

import errno
import json
import os
import stat
import zlib
from contextlib import suppress

from gridherd.transfer import channel, manifest
from gridherd.transfer.channel import Channel, Failure, pack_failure, write_all
from gridherd.transfer.sending import Sender
from gridherd.wire.files import remove_tree, sync_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.transfer.errands import Receiving, Sending

UNFINISHED = ".gridherd-"
# One sync of a whole large file would hold up the master's commits to the same disk.
_SYNC_BYTES = 2**25


def copy(sending: Sending, receiving: Receiving) -> tuple[int, Failure | None]:
    """Both ends in one process. Return the number of bytes."""
    with Receiver(receiving) as receiver:
        for kind, payload in Sender(sending).frames():
            receiver.take(kind, payload)
        receiver.commit()
        return receiver.bytes, receiver.senders_failure or receiver.failure


class Receiver:
    """Leaving its `with` block removes whatever has not been put in place."""

    def __init__(self, plan: Receiving) -> None:
        self._plan = plan
        self._directory = (
            f"{plan['directory']}.{os.urandom(8).hex()}" if plan.get("replace") else plan["directory"]
        )
        # The file that is being written: its descriptor, its temporary path and its place.
        self._open: tuple[int, str | None, str] | None = None
        self._checksum = 0
        self._staged: list[tuple[str, str]] = []
        self._made: list[str] = []
        self.failure: Failure | None = None
        self.senders_failure: Failure | None = None
        self.bytes = 0

    def __enter__(self) -> Receiver:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop_file()
        for temporary, _place in self._staged:
            with suppress(OSError):
                os.unlink(temporary)
        for directory in reversed(self._made):
            with suppress(OSError):
                os.rmdir(directory)

    def receive(self, link: Channel) -> None:
        kind = b""
        while kind != channel.END:
            kind, payload = link.get()
            self.take(kind, payload)
        link.put(channel.READY)
        link.expect(channel.COMMIT)
        self.commit()
        link.put(channel.DONE, pack_failure(self.failure))

    def take(self, kind: bytes, payload: bytes) -> None:
        place = self._open[2] if self._open else self._directory
        try:
            if kind == channel.DATA:
                self._write(payload)
            elif kind == channel.SUM:
                self._close(int.from_bytes(payload))
            elif kind == channel.END:
                self._drop_file()
                self.senders_failure = Failure.unpack(payload)
            else:
                # A file that has not ended is one that the sender could not read.
                self._drop_file()
                place, mode = json.loads(payload)
                place = self._place_of(place)
                (self._begin if kind == channel.FILE else self._make_directory)(place, mode & 0o777)
        except (OSError, ValueError) as error:
            self._drop_file()
            self._note(place, error)

    def commit(self) -> None:
        if (self.failure or self.senders_failure) and not self._plan.get("partial"):
            return
        for temporary, place in self._staged:
            try:
                os.replace(temporary, place)
            except OSError as error:
                self._note(place, error)
        try:
            self._conclude()
        except OSError as error:
            self._note(self._plan["directory"], error)

    def _conclude(self) -> None:
        plan = self._plan
        if plan.get("replace") or "manifest" in plan:
            self._make_directory(self._directory)
        if "manifest" in plan:
            manifest.write(plan["manifest"], self._directory, durable=plan.get("durable", False))
        if plan.get("durable"):
            for directory in {os.path.dirname(path) for path in (*self._made, *(p for _, p in self._staged))}:
                sync(directory)
        if plan.get("replace") and not self.failure:
            _point(plan["directory"], self._directory)
        self._made.clear()
        if not self.failure:
            self._staged.clear()

    def _note(self, place: str, error: OSError | ValueError) -> None:
        self.failure = self.failure or Failure.of(f"writing to file {place}", error)

    def _place_of(self, name: str) -> str:
        """The owner chose the remaps, and links in those are followed. The sender chose the name."""
        parts = name.split("/")
        if {"", ".", ".."} & set(parts):
            raise PermissionError(errno.EACCES, "The name leads out of its directory")
        remaps = self._plan.get("remaps", {})
        for count in range(len(parts), 0, -1) if remaps else ():
            if target := remaps.get("/".join(parts[:count])):
                if "://" in target:
                    raise OSError(
                        errno.EPROTONOSUPPORT, f"Cannot write to {target}: only file URLs are supported"
                    )
                return os.path.join(os.path.realpath(os.path.join(self._directory, target)), *parts[count:])
        return os.path.join(self._directory, name)

    def _make_directory(self, path: str, mode: int = 0o777) -> None:
        missing = []
        while path and not os.path.isdir(path):
            missing.append(path)
            path = os.path.dirname(path)
        for directory in reversed(missing):
            try:
                os.mkdir(directory, mode | 0o700 if directory is missing[0] else 0o777)
                self._made.append(directory)
            except FileExistsError:
                # Another proc's transfer may have made it.
                if not os.path.isdir(directory):
                    raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR)) from None

    def _begin(self, place: str, mode: int) -> None:
        self._checksum = 0
        self._make_directory(directory := os.path.dirname(place))
        with suppress(FileNotFoundError):
            if stat.S_IFMT(os.lstat(place).st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                # Such as /dev/null, which a rename would do away with.
                self._open = os.open(place, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY), None, place
                os.set_blocking(self._open[0], True)
                return
        temporary = f"{directory}/{UNFINISHED}{os.urandom(8).hex()}"
        self._open = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), temporary, place
        os.fchmod(self._open[0], mode)

    def _write(self, chunk: bytes) -> None:
        if self._open:
            self._checksum = zlib.crc32(chunk, self._checksum)
            write_all(self._open[0], chunk)
            self.bytes += len(chunk)
            if self._plan.get("durable") and self.bytes % _SYNC_BYTES < len(chunk):
                os.fdatasync(self._open[0])

    def _close(self, checksum: int) -> None:
        if not self._open:
            return
        descriptor, temporary, place = self._open
        if checksum != self._checksum:
            raise OSError(errno.EIO, channel.DAMAGED)
        if temporary:
            if self._plan.get("durable"):
                os.fsync(descriptor)
            self._staged.append((temporary, place))
        self._open = None
        os.close(descriptor)

    def _drop_file(self) -> None:
        if self._open:
            (descriptor, temporary, _), self._open = self._open, None
            with suppress(OSError):
                os.close(descriptor)
            if temporary:
                with suppress(OSError):
                    os.unlink(temporary)


def sync(directory: str) -> None:
    # One that may be written and not read cannot be opened.
    with suppress(PermissionError):
        sync_path(directory)


def _point(link: str, directory: str) -> None:
    """Make the link lead to the directory, and remove the one that it led to."""
    former = os.path.realpath(link) if os.path.islink(link) else None
    os.symlink(os.path.basename(directory), f"{directory}.link")
    os.replace(f"{directory}.link", link)
    sync(os.path.dirname(link))
    if former:
        remove_tree(former)
