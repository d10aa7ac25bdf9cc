"""A job's private directories, which go when it ends."""

import os
import stat
from contextlib import suppress

_PATH = f"{os.defpath}:{os.environ.get('PATH', os.defpath)}"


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
    """Never raises: what cannot be removed must not cost a job its result."""
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        # Unlike `shutil`, `rm` copes with any depth. Some build tools leave read-only directories.
        script = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'
        with suppress(OSError):
            os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", script, "sh", path], {"PATH": _PATH}), 0)
