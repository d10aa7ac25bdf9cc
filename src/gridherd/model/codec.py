"""Records as JSON, on the wire and in the spool."""

import json
import re
from contextvars import ContextVar
from enum import StrEnum
from functools import cache
from types import UnionType
from typing import Any, Self, TypeVar, overload

import msgspec

T = TypeVar("T")

# msgspec's own JSON refuses the lone surrogates that stand for bytes that are not UTF-8.
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
# A null may stand for an infinity. Most job ads name /dev/null.
_find_null = re.compile(rb"null(?<!/null)").search


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An immutable value. Defaults are left out when it is stored, so they must never change."""


_IS_ANSWER = ContextVar("is_answer", default=False)


class Vocabulary(StrEnum):
    """Words of the API, to which a later master may add. Only `read_answer` takes one that is not listed."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not _IS_ANSWER.get():
            return None
        word = str.__new__(cls, value)
        word._name_, word._value_ = str(value).upper(), str(value)
        return word


def read_answer(document: object, kind: type[T]) -> T:
    """For clients, which must go on working when their master is upgraded."""
    before = _IS_ANSWER.set(True)
    try:
        return msgspec.convert(document, kind)
    finally:
        _IS_ANSWER.reset(before)


def tag_of(kind: type[Record]) -> str:
    """Its name in JSON. Each kind spells that out, so that its class may be renamed."""
    return str(kind.__struct_config__.tag)


def encode(value: object) -> str:
    """The text is ASCII."""
    try:
        quick = msgspec.json.encode(value)
        if quick.isascii() and not _find_null(quick):
            return quick.decode()
    except (UnicodeEncodeError, TypeError):
        pass
    return _to_json(msgspec.to_builtins(value))


def encode_finite(value: object) -> str:
    """Several times as quick, for a value that holds no infinity, which msgspec would write as null."""
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        return encode(value)


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


@overload
def decode(text: str | bytes, kind: type[T]) -> T: ...
@overload
def decode(text: str | bytes, kind: UnionType) -> Any: ...
def decode(text: str | bytes, kind: Any) -> Any:
    """Raises ValueError if the text is not such a value."""
    try:
        return _decoder(kind).decode(text)
    except (ValueError, RecursionError):
        # It is twice as quick, but refuses infinities and lone surrogates.
        pass
    try:
        return msgspec.convert(json.loads(text), kind, str_keys=True)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from None
