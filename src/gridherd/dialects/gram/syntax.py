"""What an RSL request is parsed into."""

from typing import NamedTuple

from gridherd.dialects.gram.errors import Place


class Literal(NamedTuple):
    text: str
    place: Place


class Variable(NamedTuple):
    inside: tuple["Value", ...]
    place: Place


class Joined(NamedTuple):
    parts: tuple[Literal | Variable, ...]
    place: Place


class Sequence(NamedTuple):
    values: tuple["Value", ...]
    place: Place


Value = Joined | Sequence


class Relation(NamedTuple):
    # As it was typed.
    name: str
    operator: str
    values: tuple[Value, ...]
    place: Place

    @property
    def key(self) -> str:
        return key_of(self.name)


class Boolean(NamedTuple):
    operator: str
    operands: tuple["Boolean | Relation", ...]
    place: Place


Spec = Boolean | Relation


def key_of(name: str) -> str:
    return name.lower().replace("_", "")
