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
# One that any shell can compute, and writes the same way.
_NUMBER = re.compile("0|[1-9][0-9]{0,8}")


class Word(NamedTuple):
    text: str


# A plain string is the wrapper's own code.
Code = list[str | Word]
# An attempt's index in its batch, and a host's name or `HOST` for any other.
Place = tuple[int, str]


def quote(text: str) -> str:
    return _quote_part(text) or "''"


def _quote_part(text: str) -> str:
    parts = filter(None, _HOLE.split(text))
    return "".join(f'"${_HOLES[part]}"' if part in _HOLES else shlex.quote(part) for part in parts)


def line(command: str, *words: object) -> Code:
    return [f"  {command}", *(piece for word in words for piece in (" ", Word(str(word)))), "\n"]


def factor(variants: Mapping[Place, Code]) -> str:
    """Code that runs the variant for this attempt and host. What variants share is written once."""
    shapes: dict[tuple[str | None, ...], dict[Place, list[str]]] = {}
    for place, code in variants.items():
        shape = tuple(piece if isinstance(piece, str) else None for piece in code)
        shapes.setdefault(shape, {})[place] = [piece.text for piece in code if isinstance(piece, Word)]
    bodies, rows = [], {}
    for number, (shape, members) in enumerate(shapes.items()):
        columns: dict[tuple[str, ...], str] = {}
        words = _templates(list(members.values()), columns)
        body = "".join(piece or next(words) for piece in shape)
        formulas = {name: _formula(list(members), column) for column, name in columns.items()}
        if len(shapes) == 1 and all(formulas.values()):
            # Every task would parse a table of them all, and the engine would copy it for each.
            return "".join(f"  {name}={formula}\n" for name, formula in formulas.items()) + body
        bodies.append(f"gh_order{number}() {{\n{body}}}\n")
        for row, (index, host) in enumerate(members):
            values = "".join(f"{name}={quote(column[row])}; " for column, name in columns.items())
            pattern = f"{index}:{'*' if host == HOST else quote(host)}"
            rows[index, host] = f"{pattern}) {values}gh_order{number};;\n"
    table = "".join(rows[place] for place in variants)
    return f'{"".join(bodies)}case "$gh_index:$gh_host" in\n{table}esac\n'


def _formula(places: Sequence[Place], column: Sequence[str]) -> str | None:
    """For a column that grows evenly with the index, as the numbers of an array's tasks mostly do."""
    if not all(map(_NUMBER.fullmatch, column)):
        return None
    first, step = int(column[0]), int(column[1]) - int(column[0])
    is_even = all(int(text) == first + step * index for (index, _), text in zip(places, column, strict=True))
    return f"$(({first} + {step} * gh_index))" if is_even else None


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
