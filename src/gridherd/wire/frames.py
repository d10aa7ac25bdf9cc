"""The reply to a Grid Engine command: frames of a kind byte, a four-byte length and a payload.

A reply ends with `EXIT`, `SESSION` or `FETCH`, or with one of the `NEED_` kinds, upon which the command
sends its request again with that input added. A reply that ends in any other way was cut off.
"""

STDOUT = b"o"
STDERR = b"e"
EXIT = b"x"
NEED_FILE = b"f"
NEED_EDIT = b"v"
# A name for the answers, and then questions as in `wire.questions`, all parted by NULs.
NEED_ANSWERS = b"q"
# A transaction and paths, parted by NULs. The command uploads those into it, and commits it.
NEED_UPLOADS = b"u"
# The command ends by fetching the outputs of these procs, such as `7.0 7.1`.
FETCH = b"d"
# A path, a NUL, and what the command is to write there.
SAVE = b"w"
# The command goes on as one end of a session. This has its name, and `terminal` and `input` if it has those.
SESSION = b"s"
# Output up to here is complete. A request with this cursor carries on after it.
CURSOR = b"c"

HEADER_BYTES = 5
# In place of paths.
STDIN, EDITED = "-", "\0edited"
MAX_FILE_BYTES = 16 * 2**20


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return kind + len(payload).to_bytes(4) + payload


def to_text(raw: bytes) -> str:
    """Decode so that `to_bytes` gives the same bytes back, whatever they are."""
    return raw.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
