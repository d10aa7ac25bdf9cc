"""The macro functions: `$ENV`, `$INT`, `$F` and the rest. Each is given its text, already expanded."""

import os
import re
from collections.abc import Callable
from typing import Protocol

from gridherd import classad
from gridherd.classad.values import MAX_INTEGER, MIN_INTEGER
from gridherd.dialects.htcondor.submit.errors import BadMacro
from gridherd.dialects.htcondor.submit.surroundings import Surroundings
from gridherd.model.patterns import is_number

_FORMAT = re.compile(r"(?:[^%]|%%)*+%[-+ #0]*+\d{0,3}(?:\.\d{0,3})?(l{0,2})([a-zA-Z])(?:[^%]|%%)*+", re.ASCII)

_SUM = re.compile(r"(0|[1-9][0-9]{0,16}) *([-+]) *(0|[1-9][0-9]{0,16})")


class Context(Protocol):
    surroundings: Surroundings

    def lookup(self, name: str) -> str | None:
        """The expanded value of a macro."""

    def random_below(self, bound: int) -> int: ...


def call(name: str, text: str, context: Context) -> str:
    if name[0] == "F":
        return _path_parts(name[1:].lower(), _macro_or_text(text, context), context)
    try:
        return _FUNCTIONS[name](text, context)
    except _Misuse as misuse:
        raise BadMacro(f"${name}() macro: {misuse}") from None


def evaluate(text: str, now: int) -> object:
    """The value of an expression that refers to no ad. None if it is no expression."""
    if is_number(text):
        return int(text)
    # Counting from one is written `$(Process) + 1`, for each of many procs. Parsing takes 30 times as long.
    if sum_ := _SUM.fullmatch(text):
        return int(sum_[1]) + int(sum_[2] + sum_[3])
    try:
        return classad.parse(text, old=True).evaluate(None, None, now=now)
    except classad.BadExpression:
        return None


def whole_number(text: str, now: int) -> int | None:
    value = evaluate(text, now)
    return int(value) if isinstance(value, int | float) and MIN_INTEGER <= value <= MAX_INTEGER else None


class _Misuse(Exception):
    pass


def _macro_or_text(text: str, context: Context) -> str:
    value = context.lookup(text.strip().lower())
    return text.strip() if value is None else value


def _integer(text: str, context: Context) -> int:
    text = _macro_or_text(text, context)
    if (number := whole_number(text, context.surroundings.now)) is None:
        raise _Misuse(f"{text} does not evaluate to an integer!")
    return number


def _with_format(text: str, default: str, conversions: str) -> tuple[str, str]:
    """Part `subject,format`. The subject may have commas of its own."""
    subject, comma, form = text.rpartition(",")
    if not comma or "%" not in form or ")" in form:
        return text, default
    if not (match := _FORMAT.fullmatch(form)) or match[2] not in conversions:
        raise _Misuse(f"'{form}' is not a valid format specifier!")
    return subject, form[: match.start(1)] + form[match.end(1) :]


def _int(text: str, context: Context) -> str:
    subject, form = _with_format(text, "%d", "diuxXoeEfgG")
    return form % _integer(subject, context)


def _real(text: str, context: Context) -> str:
    subject, form = _with_format(text, "%.16G", "eEfgG")
    subject = _macro_or_text(subject, context)
    if not isinstance(value := evaluate(subject, context.surroundings.now), int | float):
        raise _Misuse(f"{subject} does not evaluate to a real!")
    return form % value


def _string(text: str, context: Context) -> str:
    subject, form = _with_format(text, "%s", "s")
    subject = _macro_or_text(subject, context)
    value = evaluate(subject, context.surroundings.now)
    return form % (value if isinstance(value, str) else subject)


def _eval(text: str, context: Context) -> str:
    text = _macro_or_text(text, context)
    try:
        value = classad.parse(text, old=True).evaluate(None, None, now=context.surroundings.now)
    except classad.BadExpression:
        raise _Misuse(f"{text} is not an expression!") from None
    return value if isinstance(value, str) else classad.unparse(value)


def _env(text: str, context: Context) -> str:
    name, colon, default = text.partition(":")
    return context.surroundings.environment.get(name.strip(), default if colon else "UNDEFINED")


def _choices(text: str, context: Context) -> list[str]:
    """A list is written out, or is the name of a macro that holds it."""
    return [choice.strip() for choice in (text if "," in text else _macro_or_text(text, context)).split(",")]


def _choice(text: str, context: Context) -> str:
    subject, comma, rest = text.partition(",")
    if not comma:
        raise _Misuse("no list!")
    index, choices = _integer(subject, context), _choices(rest, context)
    if not 0 <= index < len(choices):
        raise _Misuse(f"index {index} is out of range!")
    return choices[index]


def _random_choice(text: str, context: Context) -> str:
    choices = _choices(text, context)
    return choices[context.random_below(len(choices))]


def _random_integer(text: str, context: Context) -> str:
    numbers = [_integer(part, context) for part in text.split(",", 2)]
    if len(numbers) < 2:
        raise _Misuse("it takes a least and a greatest value, and perhaps a step!")
    least, greatest, step, *_ = *numbers, 1
    if least > greatest or step < 1:
        raise _Misuse("min > max!" if least > greatest else "invalid step!")
    return str(least + step * context.random_below((greatest - least) // step + 1))


def _substr(text: str, context: Context) -> str:
    name, *bounds = text.split(",", 2)
    if not bounds:
        raise _Misuse("no start is given!")
    rest = (context.lookup(name.strip().lower()) or "")[_integer(bounds[0], context) :]
    return rest[: _integer(bounds[1], context)] if len(bounds) > 1 else rest


def _basename(text: str, context: Context) -> str:
    subject, _, suffix = text.partition(",")
    return _path_parts("nx", _macro_or_text(subject, context), context).removesuffix(suffix.strip())


def _dirname(text: str, context: Context) -> str:
    return _path_parts("p", _macro_or_text(text, context), context)


def _path_parts(letters: str, path: str, context: Context) -> str:
    if len(path) > 1 and path[0] == path[-1] == '"':
        path = path[1:-1]
    if "u" in letters:
        path = path.replace("\\", "/")
    if "f" in letters:
        path = os.path.join(context.surroundings.directory, path)
    if not set(letters).isdisjoint("pdnx"):
        path = _chosen_parts(letters, path)
    if "w" in letters:
        path = path.replace("/", "\\")
    mark = "" if "q" not in letters else "'" if "a" in letters else '"'
    return mark + path + mark


def _chosen_parts(letters: str, path: str) -> str:
    parent, slash, file = path.rpartition("/")
    stem, extension = os.path.splitext(file)
    if "d" in letters:
        parent = "/".join(parent.split("/")[-letters.count("d") :])
    elif "p" not in letters:
        if "n" not in letters:
            return extension[1:] if "b" in letters else extension
        parent = slash = ""
    if "x" in letters or "n" in letters:
        return parent + slash + (file if "x" in letters else stem)
    return parent if "b" in letters else parent + slash


_FUNCTIONS: dict[str, Callable[[str, Context], str]] = {
    function.__name__[1:].upper(): function
    for function in (
        *(_env, _int, _real, _string, _eval, _choice, _substr),
        *(_random_choice, _random_integer, _basename, _dirname),
    )
}
