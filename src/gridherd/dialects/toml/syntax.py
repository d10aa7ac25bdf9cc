"""What `tomllib` lacks: writing, and the line of each key."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.gridengine.script import Place, clean

Path = tuple[str, ...]
Table = dict[str, Any]

LINE_WIDTH = 100
_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}' r"|'''.*?'{3,5}" r'|"(?:\\.|[^"\\])*"' r"|'[^']*'|#[^\n]*|[\[\]{}\n]",
    re.DOTALL,
)


class Document:
    def __init__(self, text: str, path: str) -> None:
        """Raises `BadFile`."""
        self._path = path
        try:
            text = clean(text).replace("\r\n", "\n")
            self.root = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise _syntax_error(str(error), text, path) from None
        except ValueError as error:
            raise BadFile(f"{path}: {error}") from None
        except RecursionError:
            raise BadFile(f"{path}: its lists or tables nest too deeply") from None
        self._lines = _lines_of_keys(text)

    def place(self, keys: Path) -> Place:
        """A key inside a value has the line on which that value starts."""
        while keys and keys not in self._lines:
            keys = keys[:-1]
        return Place(self._path, self._lines.get(keys, 1))

    def error(self, keys: Path, message: object) -> BadFile:
        return BadFile(f"{show_path(keys)}: {message} ({self.place(keys)})")


def text_of(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"it takes text in quotes, not {show_value(value)}")
    return value


def flag_of(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"it takes true or false, not {show_value(value)}")
    return value


def show_path(keys: Path) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else show_value(key) for key in keys)


def show_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(show_value, value))}]"
    if isinstance(value, dict):
        pairs = ", ".join(f"{show_path((key,))} = {show_value(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    # JSON's strings, integers and booleans are TOML's too.
    return json.dumps(value, ensure_ascii=False, default=str)


def show_table(keys: Path, table: Mapping[str, object]) -> str:
    lines = [f"[{show_path(keys)}]"]
    for key, value in table.items():
        line = f"{show_path((key,))} = {show_value(value)}"
        if isinstance(value, list) and len(line) > LINE_WIDTH:
            lines += [f"{key} = [", *(f"    {show_value(item)}," for item in value), "]"]
        else:
            lines.append(line)
    return "".join(f"{line}\n" for line in lines)


def _syntax_error(message: str, text: str, path: str) -> BadFile:
    words, _, position = message.rpartition(" (at ")
    line = int(found[0]) if (found := re.search("[0-9]+", position)) else text.rstrip().count("\n") + 1
    hint = "; text needs straight quotes" * (words == "Invalid value" or words.startswith("Expected newline"))
    return BadFile(f"this is not TOML: {words}{hint} ({Place(path, line)})")


def _lines_of_keys(text: str) -> dict[Path, int]:
    lines: dict[Path, int] = {}
    table: Path = ()
    for line, statement in _statements(text):
        is_header = statement.lstrip().startswith("[")
        keys, value = () if is_header else table, tomllib.loads(statement)
        while isinstance(value, dict) and len(value) == 1:
            ((key, value),) = value.items()
            keys = (*keys, key)
            lines.setdefault(keys, line)
        if is_header:
            table = keys
    return lines


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each header, or key with its value, of a valid document."""
    line, start, depth = 1, 0, 0
    for token in _TOKEN.finditer(text + "\n"):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and not depth:
            yield line, (statement := text[start : token.end()])
            line, start = line + statement.count("\n"), token.end()
