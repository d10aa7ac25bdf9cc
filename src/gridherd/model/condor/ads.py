"""ClassAds as they are stored: expressions in canonical text, under names that keep their spelling."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from gridherd.classad import BadExpression, Expr, parse
from gridherd.classad.limits import MAX_NESTING
from gridherd.model.codec import Record
from gridherd.model.refusals import Refusal, Refused

Column = tuple[str | None, ...]
_SAFE_DIGITS = 18


class ProcAds(Record, frozen=True, dict=True, gc=True):
    """The job ads of one cluster, as submitted. What its procs share is kept once."""

    count: int
    common: dict[str, str]
    # One entry for each proc, None if it lacks the attribute. No name is also in `common`.
    varying: dict[str, Column] = {}

    @cached_property
    def by_name(self) -> dict[str, str | Column]:
        """In lower case."""
        both: dict[str, str | Column] = {**self.common, **self.varying}
        return {name.lower(): held for name, held in both.items()}

    def text(self, name: str, proc: int) -> str | None:
        held = self.by_name.get(name.lower())
        return held[proc] if isinstance(held, tuple) else held

    def own(self, proc: int) -> dict[str, str]:
        return {name: text for name, column in self.varying.items() if (text := column[proc]) is not None}

    def has(self, *names: str) -> bool:
        """Whether any proc may have any of these attributes, given in lower case."""
        return not self.by_name.keys().isdisjoint(names)

    def check_readable(self) -> None:
        """Raises `Refused`."""
        for name, common in self.common.items():
            readable(name, common)
        for name, column in self.varying.items():
            for text in dict.fromkeys(column):
                readable(name, text)


def readable(name: str, text: str | None) -> str | None:
    """Raises `Refused`. What is stored is parsed again later, where an error could be told to nobody.

    Writing an expression out, or joining it to others, can take it past a limit that it was within.
    """
    # A shorter text can be neither too deep nor too long, and there may be millions.
    if text and len(text) > (_SAFE_DIGITS if text[-1].isdigit() else MAX_NESTING):
        try:
            parse(text)
        except BadExpression as error:
            raise Refused(Refusal.AD, f"{name} cannot be stored: {error.cause}") from None
    return text


class TextAd:
    """An ad that is written out in full."""

    __slots__ = ("_by_name", "texts")

    def __init__(self, texts: Mapping[str, str]) -> None:
        """Of two spellings of a name, the later counts."""
        self.texts = dict({name.lower(): (name, text) for name, text in texts.items()}.values())
        self._by_name = {name.lower(): text for name, text in texts.items()}

    def get(self, name: str) -> Expr | None:
        return None if (text := self._by_name.get(name)) is None else parse(text)

    def items(self) -> Iterator[tuple[str, Expr]]:
        return ((name, parse(text)) for name, text in self.texts.items())


def string_in(text: str | None) -> str:
    """The string that an attribute's text is. For any other expression, and for none, it is empty."""
    return value if text and isinstance(value := parse(text).constant, str) else ""
