"""A job's private directories, which go when it ends."""

import os
import stat
from contextlib import suppress

from gridherd.wire.files import remove_tree


def make_root(path: str) -> None:
    if not os.path.lexists(path):
        os.mkdir(path, 0o700)
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError(f"{path} is not this user's directory")


def clear(job_directory: str) -> None:
    """The root is kept for the next job, unless this one left something in it."""
    remove_tree(job_directory)
    with suppress(OSError):
        if os.listdir(root := job_directory.rpartition("/")[0]):
            remove_tree(root)
