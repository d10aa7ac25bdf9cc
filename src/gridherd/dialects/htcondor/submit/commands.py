"""The value of a submit command, as one proc sees it. An empty value counts as none."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from gridherd import classad
from gridherd.dialects.htcondor.submit.errors import SubmitError
from gridherd.dialects.htcondor.submit.functions import evaluate, whole_number
from gridherd.dialects.htcondor.submit.macros import Scope
from gridherd.dialects.htcondor.submit.surroundings import Answer

KIB, MIB = 2**10, 2**20
# By name, each as the canonical text of an expression.
Attributes = dict[str, str]

_SIZE = re.compile(r"(\d{1,18}(?:\.\d{0,18})?|\.\d{1,18})\s*(?:([KMGT])B?)?", re.IGNORECASE | re.ASCII)
_SIMPLE = re.compile(r'0|[1-9][0-9]{0,17}|"[ !#-\[\]-~]*"')


class Commands:
    """Each reader takes a command's names in lower case, of which the first that has a value counts."""

    def __init__(
        self, scope: Scope, fact: Callable[[str], Answer], warn: Callable[[str], None], *, spool: bool
    ) -> None:
        self.surroundings = scope.surroundings
        # The answer to a question about a file.
        self.fact = fact
        self.warn = warn
        self.spool = spool
        self._scope = scope
        self._last_read = ""

    def error(self, message: str, command: str = "") -> SubmitError:
        """Unless a command is named, the error is about the one that was read last."""
        return SubmitError(message, self._scope.place_of(command or self._last_read))

    def text(self, *names: str) -> str:
        for name in names:
            if value := self._scope.value(name):
                self._last_read = name
                return value.strip()
        return ""

    def boolean(self, *names: str) -> bool | None:
        if not (text := self.text(*names)):
            return None
        value = {"yes": True, "no": False}.get(text.lower(), evaluate(text, self.surroundings.now))
        if not isinstance(value, int | float):
            raise self.error(f"{self._last_read}={text} is invalid, must eval to a boolean.")
        return bool(value)

    def integer(self, *names: str) -> int | None:
        if not (text := self.text(*names)):
            return None
        if (number := whole_number(text, self.surroundings.now)) is None:
            raise self.error(f"{self._last_read}={text} is invalid, must eval to an integer.")
        return number

    def expression(self, attribute: str, *names: str) -> str:
        """The attribute's own name serves as the command's, too."""
        text = self.text(*names, attribute.lower())
        return text and self.canonical(attribute, text)

    def canonical(self, attribute: str, text: str) -> str:
        try:
            return text if _SIMPLE.fullmatch(text) else _canonical(text)
        except classad.BadExpression as error:
            raise self.error(f"Parse error in expression: \n\t{attribute} = {text}\n\t{error}") from None

    def reread(self, attribute: str, text: str) -> classad.Expr:
        """Canonical text, which writing out or joining may have taken past a limit."""
        try:
            return classad.parse(text)
        except classad.BadExpression as error:
            raise self.error(f"{attribute} cannot be stored: {error.cause}") from None

    def size(self, attribute: str, text: str, unit: int) -> str:
        """A number of so many bytes, perhaps with a unit of its own, or else an expression."""
        if _SIMPLE.fullmatch(text) or not (match := _SIZE.fullmatch(text)):
            return self.canonical(attribute, text)
        scale = KIB ** ("KMGT".index(match[2].upper()) + 1) if match[2] else unit
        if (amount := math.ceil(Fraction(match[1]) * scale / unit)) >= 2**63:
            raise self.error(f"{attribute} = {text} is too large")
        return str(amount)


Rule = Callable[[Commands], Attributes]


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


@lru_cache(256)
def _canonical(text: str) -> str:
    return classad.parse(text, old=True).text
