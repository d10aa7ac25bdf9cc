"""Letting the user edit a text from the master, as for `qconf -mq`."""

import os
import subprocess
import tempfile


def edit(text: bytes) -> str:
    """Return the path of the edited file. Raises OSError if the editor fails."""
    descriptor, path = tempfile.mkstemp(prefix="qconf-")
    with open(descriptor, "wb") as file:
        file.write(text)
    editor = os.environ.get("EDITOR") or os.environ.get("VISUAL") or "vi"
    # The variable may hold options too, so a shell splits it. The path stays one word.
    if code := subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", path]):
        os.unlink(path)
        raise OSError(f"the editor {editor} exited with code {code}, so nothing was changed")
    return path
