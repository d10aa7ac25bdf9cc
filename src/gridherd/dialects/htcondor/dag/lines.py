"""The statements of a DAG file and of those that it includes."""

import re
from collections.abc import Callable, Iterator

from gridherd.dialects.htcondor.dag.graph import BadDag
from gridherd.dialects.htcondor.submit.errors import BadLine, Place
from gridherd.dialects.htcondor.submit.surroundings import lines_of

MAX_INCLUDE_DEPTH = 20
MAX_FILES = 1000
MAX_CHARACTERS = 64 * 2**20
_SHOWN_CHARACTERS = 100

_WORD = re.compile(r'\s*+(?:"([^"]++)"(?!\S)|(\S++))')
_INTEGER = re.compile(r"[-+]?[0-9]{1,9}")
_BLOCK_KEYWORDS = ("JOB", "NODE", "FINAL", "SUBMIT-DESCRIPTION")

# Returns a file's text. Raises ValueError with the reason why it cannot.
Read = Callable[[str], str]


class Statement:
    """One line, taken word by word. A word with blanks is in double quotes."""

    __slots__ = ("_at", "_text", "block", "keyword", "place")

    def __init__(self, text: str, place: Place) -> None:
        self._text, self._at, self.place = text, 0, place
        self.keyword = (self.maybe_word() or "").upper()
        # The submit description that follows it in braces.
        self.block: str | None = None

    def error(self, message: str) -> BadDag:
        return BadDag(f"{shown(self.keyword)}: {message}", self.place)

    def maybe_word(self) -> str | None:
        if (found := _WORD.match(self._text, self._at)) is None:
            return None
        self._at = found.end()
        return found[1] or found[2]

    def word(self, what: str) -> str:
        if (word := self.maybe_word()) is None:
            raise self.error(f"{what} is missing")
        return word

    def integer(self, what: str, least: int = -(10**9), most: int = 10**9) -> int:
        if not _INTEGER.fullmatch(word := self.word(what)):
            raise self.error(f"{what} must be a whole number, not {shown(word)}")
        if not least <= int(word) <= most:
            raise self.error(
                f"{what} must be {f'at least {least}' if int(word) < least else f'at most {most}'}"
            )
        return int(word)

    def take(self, keyword: str) -> bool:
        """Pass over the next word if it is this one, in any letter case."""
        before = self._at
        if (self.maybe_word() or "").upper() != keyword:
            self._at = before
        return self._at != before

    def rest(self) -> str:
        rest, self._at = self._text[self._at :].strip(), len(self._text)
        return rest

    def end(self) -> None:
        if rest := self.rest():
            raise self.error(f"unexpected text: {shown(rest)}")


def shown(text: str) -> str:
    text = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
    return text if text.isprintable() else ascii(text)


class Files:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._count = self._characters = 0

    def statements(self, path: str, included_at: tuple[Place, ...] = ()) -> Iterator[Statement]:
        numbered = enumerate(self._lines(path, included_at), 1)
        for number, line in numbered:
            if not (line := line.strip()) or line.startswith("#"):
                continue
            statement = Statement(_continued(line, numbered), Place(path, number))
            if statement.keyword == "INCLUDE":
                included = statement.word("the file")
                statement.end()
                yield from self.statements(included, (*included_at, statement.place))
                continue
            if statement.keyword in _BLOCK_KEYWORDS and (end := _end_of_block(line)):
                statement = _with_block(line, end, statement.place, numbered)
            yield statement

    def _lines(self, path: str, included_at: tuple[Place, ...]) -> list[str]:
        place = included_at[-1] if included_at else None
        if path in (earlier.path for earlier in included_at):
            raise BadDag(f"{path} includes itself", place)
        if len(included_at) > MAX_INCLUDE_DEPTH:
            raise BadDag(f"includes nest more than {MAX_INCLUDE_DEPTH} deep", place)
        try:
            lines = lines_of(text := self._read(path), path)
        except BadLine as error:
            raise BadDag(error.message, place) from None
        except ValueError as error:
            raise BadDag(f"can't read {shown(path)}: {error}", place) from None
        self._count, self._characters = self._count + 1, self._characters + len(text)
        if self._count > MAX_FILES or self._characters > MAX_CHARACTERS:
            raise BadDag(f"a DAG may have at most {MAX_FILES} files and {MAX_CHARACTERS >> 20} MiB", place)
        return lines


def _continued(line: str, numbered: Iterator[tuple[int, str]]) -> str:
    pieces = [line]
    while pieces[-1].endswith("\\"):
        pieces[-1] = pieces[-1][:-1]
        pieces.append(next(numbered, (0, ""))[1].strip())
    return "".join(pieces)


def _end_of_block(line: str) -> str | None:
    last = line.split()[-1]
    return "}" if last == "{" else "@" + last[2:] if last.startswith("@=") else None


def _with_block(line: str, end: str, place: Place, numbered: Iterator[tuple[int, str]]) -> Statement:
    """A node's options may follow the block's end."""
    block: list[str] = []
    for _, inner in numbered:
        first, *options = inner.split(None, 1) or [""]
        if first == end:
            statement = Statement(" ".join([line.rsplit(None, 1)[0], *options]), place)
            statement.block = "\n".join(block)
            return statement
        block.append(inner)
    raise BadDag(f"the submit description has no closing {shown(end)}", place)
