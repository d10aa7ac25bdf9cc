"""Files and directories as frames. Links are followed here, and never sent."""

from __future__ import annotations

import errno
import os
import stat
import zlib

from gridherd.transfer import channel, manifest
from gridherd.transfer.channel import CHUNK_BYTES, Channel, Failure, pack, pack_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from gridherd.transfer.errands import Item, Sending

    Frames = Iterator[tuple[bytes, bytes]]


def open_within(path: str, within: str | None) -> int:
    """Open a plain file or a directory to read it. Raises OSError."""
    # Opening a named pipe or a device might block, or do something.
    handle = os.open(path, os.O_PATH)
    try:
        # What was opened is checked, and not the name, so swapping in a link meanwhile gains nothing.
        if within and not f"{os.readlink(f'/proc/self/fd/{handle}')}/".startswith(f"{within}/"):
            raise PermissionError(errno.EACCES, "It leads out of the sandbox")
        if stat.S_IFMT(os.fstat(handle).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
            raise OSError(errno.EINVAL, "Neither a plain file nor a directory")
        return os.open(f"/proc/self/fd/{handle}", os.O_RDONLY)
    finally:
        os.close(handle)


def _may_hold_data(entry: os.DirEntry[str]) -> bool:
    """Not a socket, a named pipe, or a link to nothing, as an editor's lock is."""
    try:
        return entry.is_file() or entry.is_dir()
    except OSError:
        # Opening it will say why, under its own name.
        return True


class Sender:
    def __init__(self, plan: Sending) -> None:
        self._plan = plan
        self._within = os.path.realpath(plan["within"]) if "within" in plan else None
        self._stamps: dict[str, manifest.Stamp] | None = None
        self.failure: Failure | None = None
        self.bytes = 0

    def send(self, link: Channel) -> Failure | None:
        """Return the receiver's failure."""
        for kind, payload in self.frames():
            link.put(kind, payload)
        link.expect(channel.READY)
        link.put(channel.COMMIT)
        return Failure.unpack(link.expect(channel.DONE))

    def frames(self) -> Frames:
        for item in self._plan["items"]:
            pending = [(item["path"], item["name"], True)]
            while pending and (self._plan.get("partial") or not self.failure):
                path, name, is_named = pending.pop()
                try:
                    if item.get("url"):
                        yield from self._download(path, name)
                    else:
                        yield from self._entry(item, path, name, is_named, pending)
                except (OSError, ValueError) as error:
                    if not (item.get("optional") and is_named and isinstance(error, FileNotFoundError)):
                        source = "URL" if item.get("url") else "file"
                        self.failure = self.failure or Failure.of(f"reading from {source} {path}", error)
        yield channel.END, pack_failure(self.failure)

    def _entry(
        self, item: Item, path: str, name: str, is_named: bool, pending: list[tuple[str, str, bool]]
    ) -> Frames:
        descriptor = open_within(path, self._within)
        try:
            found = os.fstat(descriptor)
            is_directory, mode = stat.S_ISDIR(found.st_mode), found.st_mode & 0o777
            is_wanted = self._is_wanted(item, name, manifest.stamp_of(found, is_directory=is_directory))
            if not is_directory:
                if is_wanted:
                    chunks = iter(lambda: os.read(descriptor, CHUNK_BYTES), b"")
                    yield from self._file(name, mode | 0o755 if item.get("executable") else mode, chunks)
                return
            if not is_named and os.path.islink(path):
                raise OSError(errno.ELOOP, "A link to a directory is sent only if it is listed itself")
            if name and is_wanted:
                yield channel.DIRECTORY, pack([name, mode])
            pending += self._contents(item, descriptor, path, name)
        finally:
            os.close(descriptor)

    def _contents(self, item: Item, directory: int, path: str, name: str) -> list[tuple[str, str, bool]]:
        found = []
        with os.scandir(directory) as entries:
            for entry in entries:
                own_path, own_name = os.path.join(path, entry.name), os.path.join(name, entry.name)
                if item.get("shallow"):
                    is_taken = os.path.isfile(own_path) and self._is_inside(own_path)
                else:
                    is_taken = _may_hold_data(entry)
                if is_taken and own_name not in self._plan.get("private", ()):
                    found.append((own_path, own_name, False))
        return sorted(found, reverse=True)

    def _is_inside(self, path: str) -> bool:
        return self._within is None or os.path.realpath(path).startswith(f"{self._within}/")

    def _is_wanted(self, item: Item, name: str, stamp: manifest.Stamp) -> bool:
        if "only" not in item:
            return True
        if self._stamps is None:
            self._stamps = manifest.read(self._plan["manifest"])
        return name in self._stamps if item["only"] == "listed" else self._stamps.get(name) != stamp

    def _file(self, name: str, mode: int, chunks: Iterable[bytes]) -> Frames:
        yield channel.FILE, pack([name, mode])
        checksum = 0
        for chunk in chunks:
            checksum = zlib.crc32(chunk, checksum)
            self.bytes += len(chunk)
            yield channel.DATA, chunk
        yield channel.SUM, checksum.to_bytes(4)

    def _download(self, url: str, name: str) -> Frames:
        # Few procs need this, and it takes a while to import.
        from gridherd.transfer.urls import chunks_of

        return self._file(name, 0o644, chunks_of(url))
