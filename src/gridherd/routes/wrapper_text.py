"""Shell text in which the user's words stay words, and in which like attempts are written once."""

# ruff: noqa: RUF071 (these are words, not paths)

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

# What only the worker knows. No bytes stand for these characters, so no real path or value holds one.
HOST, ROOT, HERE, NHOSTS = "\ud800", "\ud801", "\ud802", "\ud803"
_HOLES = {HOST: "gh_host", ROOT: "gh_root", HERE: "gh_here", NHOSTS: "gh_nhosts"}
_HOLE = re.compile(f"([{''.join(_HOLES)}])")


class Word(NamedTuple):
    text: str


# A plain string is the wrapper's own code.
Code = list[str | Word]


def quote(text: str) -> str:
    return _quote_part(text) or "''"


def _quote_part(text: str) -> str:
    parts = filter(None, _HOLE.split(text))
    return "".join(f'"${_HOLES[part]}"' if part in _HOLES else shlex.quote(part) for part in parts)


def line(command: str, *words: object) -> Code:
    return [f"  {command}", *(piece for word in words for piece in (" ", Word(str(word)))), "\n"]


def factor(variants: Mapping[str, Code], subject: str) -> str:
    """Code that runs the variant whose pattern matches the subject. What variants share is written once."""
    shapes: dict[tuple[str | None, ...], dict[str, list[str]]] = {}
    for pattern, code in variants.items():
        shape = tuple(piece if isinstance(piece, str) else None for piece in code)
        shapes.setdefault(shape, {})[pattern] = [piece.text for piece in code if isinstance(piece, Word)]
    bodies, rows = [], {}
    for number, (shape, members) in enumerate(shapes.items()):
        columns: dict[tuple[str, ...], str] = {}
        words = _templates(list(members.values()), columns)
        bodies.append(f"gh_order{number}() {{\n{''.join(piece or next(words) for piece in shape)}}}\n")
        for row, pattern in enumerate(members):
            values = "".join(f"{name}={quote(column[row])}; " for column, name in columns.items())
            rows[pattern] = f"{pattern}) {values}gh_order{number};;\n"
    table = "".join(rows[pattern] for pattern in variants)
    return f"{''.join(bodies)}case {subject} in\n{table}*) exit 64;;\nesac\n"


def _templates(rows: Sequence[list[str]], columns: dict[tuple[str, ...], str]) -> Iterator[str]:
    """Each word as all rows have it. The parts that differ are added to `columns`."""
    for texts in zip(*rows, strict=True):
        if len(set(texts)) == 1:
            yield quote(texts[0])
            continue
        # Whole numbers, so that a task's number is one column wherever it stands.
        head = commonprefix(texts).rstrip("0123456789")
        tail = commonprefix([text[len(head) :][::-1] for text in texts])[::-1].lstrip("0123456789")
        column = tuple(text[len(head) : len(text) - len(tail)] for text in texts)
        name = columns.setdefault(column, f"gh_{len(columns) + 1}")
        yield f'{_quote_part(head)}"${name}"{_quote_part(tail)}'
