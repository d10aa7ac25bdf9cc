"""A job's private directories, which go when it ends. Only their user runs this."""

import os
import stat
import sys
from contextlib import suppress

from gridherd.wire.files import remove_tree


def make_root(path: str) -> None:
    if _is_own(path):
        return
    with suppress(FileExistsError):
        os.mkdir(path, 0o700)
    if not _is_own(path):
        raise PermissionError(f"{path} is not this user's directory")


def clear(job_directory: str, files_beside: list[str]) -> None:
    """The root is kept for the next job, unless this one left something in it."""
    if not _is_own(root := job_directory.rpartition("/")[0]):
        return
    remove_tree(job_directory)
    for name in files_beside:
        with suppress(OSError):
            os.unlink(f"{root}/{name}")
    with suppress(OSError):
        if os.listdir(root):
            remove_tree(root)


def remove_root(path: str) -> None:
    if _is_own(path):
        remove_tree(path)


def _is_own(path: str) -> bool:
    """Another user may have taken the name, or made it a link."""
    try:
        found = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()


def main() -> None:
    """Remove the roots that a dead shepherd has left."""
    for path in sys.argv[1:]:
        remove_root(path)
