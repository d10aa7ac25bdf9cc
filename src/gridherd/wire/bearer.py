"""Finding the user's token: gridherd's own variable, and then the WLCG's bearer token discovery."""

import os

from gridherd.wire.home import BEARER_VARIABLE, TOKEN_VARIABLE

_MOST_BYTES = 2**16


def find_token() -> str:
    """Empty if there is none. Raises OSError for a file that is named or is there, and cannot be read."""
    for variable in TOKEN_VARIABLE, BEARER_VARIABLE:
        if token := os.environ.get(variable, "").strip():
            return token
    if (path := os.environ.get("BEARER_TOKEN_FILE")) and (token := _read(path)):
        return token
    for directory in filter(None, [os.environ.get("XDG_RUNTIME_DIR"), "/tmp"]):
        path = os.path.join(directory, f"bt_u{os.geteuid()}")
        # Anyone can put a file in /tmp, and would then own the jobs that were sent with it.
        if os.path.exists(path) and os.lstat(path).st_uid == os.geteuid() and (token := _read(path)):
            return token
    return ""


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MOST_BYTES).strip()
