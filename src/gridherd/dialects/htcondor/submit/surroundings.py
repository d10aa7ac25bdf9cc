"""All that an expansion knows of the world."""

import errno
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gridherd.dialects.gridengine.script import clean
from gridherd.dialects.htcondor.quoting import split_arguments, typed_arguments
from gridherd.dialects.htcondor.submit.errors import MAX_SOURCES, BadLine
from gridherd.wire import frames, questions


@dataclass(frozen=True, slots=True)
class Surroundings:
    """With equal surroundings, a description asks the same questions and gives the same ads."""

    # Answers questions as `wire.questions.answer` does. All that can be asked together is.
    ask: Callable[[Sequence[str]], Sequence[str]]
    directory: str
    environment: Mapping[str, str]
    user: str
    cluster: int
    now: int
    utc_offset: int = 0
    # Decides what `$RANDOM_CHOICE` and `$RANDOM_INTEGER` give.
    seed: str = ""
    architecture: str = "X86_64"


class Answer(NamedTuple):
    code: int
    text: str

    @classmethod
    def of(cls, answer: str) -> "Answer":
        code, _, text = answer.partition(":")
        return cls(int(code), text)

    @property
    def is_missing(self) -> bool:
        return self.code in (errno.ENOENT, errno.ENOTDIR)

    @property
    def problem(self) -> str:
        if self.code == errno.EFBIG:
            return f"it is too large: the limit is {frames.MAX_FILE_BYTES // 2**20} MiB"
        return f"it exited with status {-self.code}" if self.code < 0 else os.strerror(self.code)


class Sources:
    """The files and commands that lines and items come from."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._count = 0
        self._has_read_input = False

    def file(self, path: str) -> Answer:
        if path != frames.STDIN:
            path = os.path.join(self._surroundings.directory, path)
        elif self._has_read_input:
            raise BadLine("standard input has been read already")
        else:
            self._has_read_input = True
        return self._ask([questions.CONTENT + path])[0]

    def output(self, command: str) -> Answer:
        """No shell runs the command."""
        try:
            new = command.startswith('"')
            words = typed_arguments(command)[0] if new else split_arguments(command, new=False)
        except ValueError as error:
            raise BadLine(f"not a valid command: {error}") from None
        answer = self._ask([questions.OUTPUT + "\n".join(words)])[0]
        if answer.code > 0:
            raise BadLine(f"cannot run {command}: {answer.problem}")
        return answer

    def matches(self, patterns: Sequence[str]) -> list[list[str]]:
        answers = self._ask([questions.MATCHES + pattern for pattern in patterns])
        for pattern, answer in zip(patterns, answers, strict=True):
            if answer.code:
                raise BadLine(f"cannot list what matches {pattern}: {answer.problem}")
        return [answer.text.split("\0") if answer.text else [] for answer in answers]

    def _ask(self, wanted: Sequence[str]) -> list[Answer]:
        self._count += 1
        if self._count > MAX_SOURCES:
            raise BadLine(f"more than {MAX_SOURCES} files, commands and patterns are read")
        return [Answer.of(answer) for answer in self._surroundings.ask(wanted)]


def lines_of(text: str, name: str) -> list[str]:
    try:
        if "\0" in (text := clean(text)):
            raise ValueError("it holds a NUL byte")
    except ValueError as error:
        raise BadLine(f"can't read {name}: {error}") from None
    return text.removesuffix("\n").split("\n") if text else []
