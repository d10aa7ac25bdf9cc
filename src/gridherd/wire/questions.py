"""What a submit file needs to know of its user's files. The user's own process answers.

A question is a kind and its subject. An answer is a number, a colon and text. The number is 0, an
`errno`, or minus the exit status of a command that failed.
"""

import errno
import os
import stat

from gridherd.wire import frames

CONTENT = "c"
# No text. Anything but a directory is an error.
DIRECTORY = "d"
FIRST_LINE = "l"
# The paths that match a pattern, parted by NULs. A directory's ends in a slash.
MATCHES = "m"
# The subject has a word of the command on each line.
OUTPUT = "o"
# In KiB, each file rounded up, with all that a directory holds.
SIZE = "s"

# Linux reads no more of a `#!` line.
_FIRST_LINE_BYTES = 256


def answer(question: str) -> str:
    kind, subject = question[0], frames.to_bytes(question[1:])
    try:
        code, text = _output(subject.split(b"\n")) if kind == OUTPUT else (0, _FACTS[kind](subject))
    except OSError as error:
        return f"{error.errno}:"
    return f"{errno.EFBIG}:" if len(text) > frames.MAX_FILE_BYTES else f"{code}:{frames.to_text(text)}"


def _content(path: bytes) -> bytes:
    is_input = path == frames.STDIN.encode()
    with open(0 if is_input else path, "rb", closefd=not is_input) as file:
        return file.read(frames.MAX_FILE_BYTES + 1)


def _directory(path: bytes) -> bytes:
    os.stat(path + b"/.")
    return b""


def _first_line(path: bytes) -> bytes:
    # A pipe would keep us waiting.
    if not stat.S_ISREG(os.stat(path).st_mode):
        return b""
    with open(path, "rb") as file:
        return file.readline(_FIRST_LINE_BYTES)


def _matches(pattern: bytes) -> bytes:
    import glob

    paths = sorted(glob.glob(pattern))
    return b"\0".join(os.path.join(path, b"") if os.path.isdir(path) else path for path in paths)


def _size(path: bytes) -> bytes:
    facts = os.stat(path)
    if not stat.S_ISDIR(facts.st_mode):
        return b"%d" % _kibibytes(facts)
    inside = (os.path.join(parent, name) for parent, _, names in os.walk(path) for name in names)
    return b"%d" % sum(_kibibytes(os.stat(file)) for file in inside if os.path.exists(file))


def _kibibytes(facts: os.stat_result) -> int:
    return (facts.st_size + 1023) // 1024


def _output(words: list[bytes]) -> tuple[int, bytes]:
    import subprocess

    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as command:
        assert command.stdout
        text = command.stdout.read(frames.MAX_FILE_BYTES + 1)
        if len(text) > frames.MAX_FILE_BYTES:
            command.kill()
    status = command.returncode
    return -(status if status >= 0 else 128 - status), text


_FACTS = {CONTENT: _content, DIRECTORY: _directory, FIRST_LINE: _first_line, MATCHES: _matches, SIZE: _size}
