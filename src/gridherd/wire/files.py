"""Writing a file so that no reader sees half of it, syncing it, and removing a directory."""

import os
from contextlib import suppress

_PATH = f"{os.defpath}:{os.environ.get('PATH', os.defpath)}"


def replace_file(path: str, content: bytes, mode: int = 0o600) -> None:
    """Whoever has the old file open goes on reading that. An equal file needs no room on the disk."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return
    if not os.path.isdir(directory := os.path.dirname(path)):
        os.makedirs(directory, 0o700, exist_ok=True)
    try:
        with open(path + ".new", "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
        os.replace(path + ".new", path)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(path + ".new")
        raise


def privately(path: str, flags: int) -> int:
    """An `opener` for a file that only its owner may read."""
    return os.open(path, flags, 0o600)


def sync_file(path: str) -> None:
    """Its bytes, and its name."""
    sync_path(path)
    sync_path(os.path.dirname(path))


def sync_path(path: str | os.PathLike[str]) -> None:
    """A file's bytes, or a directory's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_tree(path: str) -> None:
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
