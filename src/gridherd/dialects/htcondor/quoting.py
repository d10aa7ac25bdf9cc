"""HTCondor's two ways to write arguments and an environment.

The old way has no quoting: blanks part arguments (`Args`), and semicolons part variables (`Env`). In
the new way (`Arguments`, `Environment`) blanks part both, single quotes group, and two of those within
a group stand for one. A submit file marks the new way by double quotes around the whole value.

Each function raises ValueError with HTCondor's message.
"""

import re
from collections.abc import Callable, Iterable, Mapping

_PLAIN_WORD = re.compile(r"[^ \t\r\n]+")
_GROUP = re.compile(r"'((?:[^']++|'')*+)'")
_WORD = re.compile(r"(?:[^ \t\r\n']++|'(?:[^']++|'')*+')++|'")
_NEEDS_GROUP = re.compile(r"[ \t\r\n']+")
_ENCLOSED = re.compile(r'"((?:[^"]++|"")*+)"')
_BARE_QUOTE = re.compile(r'(?<!\\)"')


def split_arguments(text: str, *, new: bool) -> list[str]:
    """The words in the string value of `Arguments` (new) or `Args`."""
    if not new or "'" not in text:
        return _PLAIN_WORD.findall(text)
    words = []
    for match in _WORD.finditer(text):
        if match[0] == "'":
            raise ValueError(f"Unbalanced quote starting here: {text[match.start() :]}")
        words.append(_GROUP.sub(lambda group: group[1].replace("''", "'"), match[0]))
    return words


def join_arguments(words: Iterable[str]) -> str:
    """The string value of `Arguments` for these words."""
    return " ".join([_NEEDS_GROUP.sub(_grouped, word) or "''" for word in words])


def split_environment(text: str, *, new: bool) -> dict[str, str]:
    """The variables in the string value of `Environment` (new) or `Env`."""
    entries = split_arguments(text, new=True) if new else map(str.lstrip, re.split("[;\n]", text))
    variables = {}
    for entry in filter(None, entries):
        name, equals, value = entry.partition("=")
        if not equals:
            raise ValueError(f"Missing '=' after environment variable '{entry}'.")
        if not name:
            raise ValueError(f"missing variable in '{entry}'.")
        variables[name] = value
    return variables


def join_environment(variables: Mapping[str, str]) -> str:
    """The string value of `Environment` for these variables."""
    return join_arguments(f"{name}={value}" for name, value in sorted(variables.items()))


def arguments_in(text_of: Callable[[str], str]) -> list[str]:
    """The words in an ad, whose strings `text_of` gives by name. The new way hides the old."""
    new = text_of("Arguments")
    return split_arguments(new or text_of("Args"), new=bool(new))


def environment_in(text_of: Callable[[str], str]) -> dict[str, str]:
    """The variables in an ad, read as `arguments_in` reads its words."""
    new = text_of("Environment")
    return split_environment(new or text_of("Env"), new=bool(new))


def typed_arguments(value: str) -> tuple[list[str], bool]:
    """The words of a submit file's `arguments`, and whether they were written in the new way."""
    if value.startswith('"'):
        return split_arguments(_unenclosed(value), new=True), True
    if '"' in value and (quote := _BARE_QUOTE.search(value)):
        raise ValueError(f"Found illegal unescaped double-quote: {value[quote.start() :]}")
    return split_arguments(value.replace('\\"', '"'), new=False), False


def typed_environment(value: str) -> dict[str, str]:
    """The variables of a submit file's `environment`."""
    new = value.startswith('"')
    return split_environment(_unenclosed(value) if new else value, new=new)


def _grouped(match: re.Match[str]) -> str:
    return "'" + match[0].replace("'", "''") + "'"


def _unenclosed(value: str) -> str:
    if not (match := _ENCLOSED.match(value)):
        raise ValueError("Unterminated double-quote.")
    if value[match.end() :].strip():
        raise ValueError(
            "Unexpected characters following double-quote.  Did you forget to escape the double-quote by "
            f"repeating it?  Here is the quote and trailing characters: {value[match.end() - 1 :]}"
        )
    return match[1].replace('""', '"')
