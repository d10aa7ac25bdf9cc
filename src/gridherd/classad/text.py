"""Strings and names. HTCondor's strings are bytes, of which only ASCII letters have a case."""

import re

KEYWORDS = frozenset(["true", "false", "undefined", "error", "is", "isnt"])

_LETTER_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES = (
    {code: f"\\{code:03o}" for code in [*range(32), 127]}
    | {0xDC00 + code: f"\\{code:03o}" for code in range(128, 256)}
    | {ord(character): f"\\{letter}" for letter, character in _LETTER_ESCAPES.items()}
    | {ord("\\"): "\\\\"}
)
_ESCAPED = re.compile(r"((?:\\(?:[0-3][0-7]{2}|[0-7]{1,2}))++)|\\(.)", re.DOTALL)
_TO_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_TO_UPPER = {small: capital for capital, small in _TO_LOWER.items()}


def lower(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_TO_LOWER)


def upper(text: str) -> str:
    return text.upper() if text.isascii() else text.translate(_TO_UPPER)


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def is_name(text: str) -> bool:
    """Whether the text can name an attribute without quotes."""
    return text.isascii() and text.isidentifier() and text.lower() not in KEYWORDS


def escape(text: str, delimiter: str = '"') -> str:
    if not text.isprintable() or "\\" in text:
        text = text.translate(_ESCAPES)
    return text.replace(delimiter, "\\" + delimiter)


def quote(text: str) -> str:
    """The string literal, in the new syntax, that is read back as exactly this text."""
    if text.isascii():
        return f'"{escape(text)}"'
    # Stray bytes side by side could be read back as one character. Adjacent literals keep them apart.
    pieces = re.split("(?<=[\udcc2-\udcf4])(?=[\udc80-\udcbf])", text)
    return " ".join(f'"{escape(piece)}"' for piece in pieces)


def unescape(body: str) -> str:
    return _ESCAPED.sub(_unescaped, body) if "\\" in body else body


def _unescaped(match: re.Match[str]) -> str:
    if match[1]:
        return from_bytes(bytes(int(code, 8) for code in match[1].split("\\")[1:]))
    return _LETTER_ESCAPES.get(match[2], match[2])
