"""Filling procs' stores from the uploads of their transaction, before its commit."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from posixpath import dirname, join

from gridherd.transfer import manifest
from gridherd.transfer.receiving import sync
from gridherd.wire.files import remove_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.transfer.errands import Placement


def directories_above(name: str) -> Iterator[str]:
    while name := dirname(name):
        yield name


def place(procs: list[Placement]) -> None:
    """Raises OSError."""
    unsynced, beside = [path for proc in procs for path in _fill(proc)], dirname(procs[0]["store"])
    # All at the end, where the first sync does most of the work for the rest.
    for path in (*unsynced, beside, dirname(beside)):
        sync(path)


def _fill(proc: Placement) -> list[str]:
    """Return what is still to be synced."""
    remove_tree(proc["store"])
    os.makedirs(proc["store"], 0o700)
    os.mkdir(spool := proc["spool"])
    names = {above: None for name in proc["entries"] for above in directories_above(name)} | proc["entries"]
    made, stamps = [proc["store"], spool, proc["manifest"]], {}
    for name in sorted(names):
        path, upload = join(spool, name), names[name]
        if upload is None:
            os.mkdir(path)
        elif proc["needs_copies"] or not _link(upload, path):
            # Slow to import, and seldom needed.
            import shutil

            shutil.copy2(upload, path)
        if name == proc["program"]:
            os.chmod(path, 0o755)
        found = os.lstat(path)
        stamps[name] = manifest.stamp_of(found, is_directory=upload is None)
        if upload is None or found.st_nlink == 1:
            made.append(path)
    manifest.save(proc["manifest"], stamps)
    return made


def _link(source: str, path: str) -> bool:
    try:
        os.link(source, path)
    except OSError as error:
        # A file can have only so many names, and on some file systems only one.
        if error.errno not in (errno.EMLINK, errno.EPERM):
            raise
        return False
    return True
