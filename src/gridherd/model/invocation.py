"""A command as the user typed it, sent to the master to be parsed there."""

from collections.abc import Sequence
from hashlib import blake2b

from gridherd.model.codec import Record


class FileContent(Record, frozen=True):
    text: str = ""
    # Why it could not be read.
    error: str | None = None
    missing: bool = False


class InputNeeded(Exception):
    """The command must send its request again, with this file. The master opens no user's path."""

    def __init__(self, path: str, to_edit: str | None = None) -> None:
        self.path = path
        self.to_edit = to_edit


class AnswersNeeded(Exception):
    """The command must send its request again, with the answers under this name. See `wire.questions`."""

    def __init__(self, name: str, questions: Sequence[str]) -> None:
        self.name = name
        self.questions = questions


class Invocation(Record, frozen=True):
    arguments: tuple[str, ...]
    # The same for each retry of one command.
    key: str = ""
    # None if it has been removed.
    directory: str | None = None
    host: str = ""
    environment: dict[str, str] = {}
    utc_offset: int = 0
    # When it was typed, which no retry changes.
    started: int = 0
    answers: dict[str, list[str]] = {}
    files: dict[str, FileContent] = {}
    # The paths among `files` that may hold default options, weakest first.
    defaults: tuple[str, ...] = ()
    # Whether a person is watching standard error.
    terminal: bool = False
    # Whether standard input is a terminal too.
    keyboard: bool = False
    cursor: str | None = None
    interrupted: bool = False

    def read(self, path: str) -> FileContent:
        if path not in self.files:
            raise InputNeeded(path)
        return self.files[path]

    def ask(self, questions: Sequence[str]) -> Sequence[str]:
        """The same questions are put only once, so a command in them runs only once."""
        name = blake2b(ascii(list(questions)).encode(), digest_size=16).hexdigest()
        if name not in self.answers:
            raise AnswersNeeded(name, questions)
        return self.answers[name]
