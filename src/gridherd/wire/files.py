"""Writing a file so that no reader sees half of it."""

import os
from contextlib import suppress


def replace_file(path: str, content: bytes, mode: int = 0o600) -> None:
    """Whoever has the old file open goes on reading that. An equal file needs no room on the disk."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    try:
        with open(path + ".new", "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
        os.replace(path + ".new", path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path + ".new")
