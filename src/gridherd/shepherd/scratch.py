"""A job's private directories, which go when it ends."""

import os
import stat
from contextlib import suppress


def make_root(path: str) -> None:
    if not os.path.lexists(path):
        os.mkdir(path, 0o700)
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise PermissionError(f"{path} is not this user's directory")


def clear(job_directory: str) -> None:
    """The root is kept for the next job, unless this one left something in it."""
    remove(job_directory)
    with suppress(OSError):
        if os.listdir(root := job_directory.rpartition("/")[0]):
            remove(root)


def remove(path: str) -> None:
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        # Most jobs leave their directory empty, and `shutil` is slow to import.
        import shutil

        _make_writable(path)
        shutil.rmtree(path, ignore_errors=True)


def _make_writable(root: str) -> None:
    """Nothing can be removed from a read-only directory, and some build tools leave them."""
    pending = [root]
    for directory in pending:
        with suppress(OSError):
            if stat.S_ISDIR(os.lstat(directory).st_mode):
                os.chmod(directory, 0o700)
                pending += [entry.path for entry in os.scandir(directory) if entry.is_dir()]
