"""The courier's look into procs' stores. A proc may have run in its spool, and left links and pipes there."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from posixpath import isabs, join

from gridherd.transfer import channel, manifest
from gridherd.transfer.channel import CHUNK_BYTES, Channel, pack
from gridherd.transfer.receiving import UNFINISHED
from gridherd.transfer.sending import open_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.transfer.errands import Listed

# No file counts for less, or empty ones could use up the inodes.
BLOCK = 4096
_NAMES_A_FRAME = 1000


def cost_of(size: int) -> int:
    return max(size, BLOCK)


def survey(link: Channel, directory: str) -> None:
    with suppress(FileNotFoundError):
        names = os.listdir(os.fsencode(directory))
        for at in range(0, len(names), _NAMES_A_FRAME):
            link.put(channel.DATA, b"/".join(names[at : at + _NAMES_A_FRAME]))


def bytes_in(directories: list[str]) -> int:
    """A file that several procs share counts once."""
    sizes, total = {}, BLOCK * len(directories)
    while directories:
        # A proc may leave meanwhile.
        with suppress(OSError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                found = entry.stat(follow_symlinks=False)
                sizes[found.st_ino] = cost_of(found.st_size)
                if entry.is_dir(follow_symlinks=False):
                    directories.append(entry.path)
    return total + sum(sizes.values())


def listing(spool: str, manifest_path: str, checksums: bool) -> Iterator[Listed]:
    """Raises OSError or ValueError if the manifest is gone."""
    if os.path.islink(spool):
        return
    stamps = manifest.read(manifest_path)
    for parent, directories, names in os.walk(spool):
        prefix = join(parent, "").removeprefix(f"{spool}/")
        if prefix and not directories and not names:
            yield prefix, prefix[:-1] in stamps, 0, False, None
        for name in (prefix + name for name in names if not name.startswith(UNFINISHED)):
            if (file := _open(spool, name)) is not None:
                found = os.fstat(file)
                is_input = stamps.get(name) == manifest.stamp_of(found)
                digest = _sha256(file, found.st_size) if checksums and not is_input else None
                os.close(file)
                yield name, is_input, found.st_size, bool(found.st_mode & stat.S_IXUSR), digest


def serve_file(link: Channel, spool: str, names: list[str]) -> None:
    """Say the size of the first that is there, and send the part that is then asked for."""
    if (file := next((file for name in names if (file := _open(spool, name)) is not None), None)) is None:
        return
    link.put(channel.SIZES, pack(os.fstat(file).st_size))
    offset, count = link.expect_value(channel.ERRAND)
    while count and (chunk := os.pread(file, min(count, CHUNK_BYTES), offset)):
        link.put(channel.DATA, chunk)
        offset, count = offset + len(chunk), count - len(chunk)


def _open(spool: str, name: str) -> int | None:
    # The store or the spool itself might have been swapped for a link.
    stores, store, own = spool.rsplit("/", 2)
    spool = join(os.path.realpath(stores), store, own)
    with suppress(OSError, ValueError):
        if not isabs(name) and ".." not in name.split("/"):
            if stat.S_ISREG(os.fstat(file := open_within(join(spool, name), spool)).st_mode):
                return file
            os.close(file)
    return None


def _sha256(file: int, size: int) -> str:
    """Of the size that is listed, as a log may be growing."""
    digest = hashlib.sha256()
    for offset in range(0, size, step := 2**20):
        digest.update(os.pread(file, min(step, size - offset), offset))
    return digest.hexdigest()
