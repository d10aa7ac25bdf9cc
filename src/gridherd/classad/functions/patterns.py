"""Functions of regular expressions."""

import re
from collections.abc import Callable, Iterable

from gridherd.classad.functions.lists import SEPARATORS, string_list
from gridherd.classad.functions.pcre import compile_pattern
from gridherd.classad.functions.registry import builtin
from gridherd.classad.limits import CHARACTERS_PER_STEP
from gridherd.classad.scope import Scope
from gridherd.classad.text import from_bytes, to_bytes
from gridherd.classad.values import ERROR, UNDEFINED, Value


def _any_match(scope: Scope, source: str, options: str, subjects: Iterable[Value]) -> Value:
    if (pattern := compile_pattern(scope, source, options)) is None:
        return ERROR
    result: Value = False
    for subject in subjects:
        if subject is UNDEFINED:
            result = UNDEFINED
        elif not isinstance(subject, str):
            return ERROR
        elif pattern.search(scope, to_bytes(subject)):
            return True
    return result


@builtin("regexp", str, str, str, if_undefined=UNDEFINED)
def _regexp(scope: Scope, pattern: str, subject: str, options: str = "") -> Value:
    return _any_match(scope, pattern, options, [subject])


@builtin("regexpMember", str, tuple, str, if_undefined=UNDEFINED)
def _regexp_member(scope: Scope, pattern: str, subjects: tuple[Value, ...], options: str = "") -> Value:
    return _any_match(scope, pattern, options, subjects)


@builtin("stringList_regexpMember", str, str, str, str)
def _in_string_list(
    scope: Scope, pattern: str, text: str, separators: str = SEPARATORS, options: str = ""
) -> Value:
    subjects = string_list(text, separators)
    found = _any_match(scope, pattern, options, subjects)
    return found if subjects or found is ERROR else UNDEFINED


def _substitution(implied: str) -> Callable[..., Value]:
    """Option `f` keeps the text around the matches, and `g` goes on after the first."""

    def substitute(scope: Scope, source: str, text: str, template: str, options: str = "") -> Value:
        if (pattern := compile_pattern(scope, source, options)) is None:
            return ERROR
        options = implied + options.lower()
        subject, parts = to_bytes(text), re.split(rb"\\([0-9])", to_bytes(template))
        pieces, done, start = [], 0, 0
        while start <= len(subject) and (match := pattern.search(scope, subject, start)):
            if any(int(group) > match.re.groups for group in parts[1::2]):
                return ERROR
            if "f" in options:
                pieces.append(subject[done : match.start()])
            for index, part in enumerate(parts):
                pieces.append(match[int(part)] or b"" if index % 2 else part)
                scope.spend(1 + len(pieces[-1]) // CHARACTERS_PER_STEP)
            done = match.end()
            start = done + (not match[0])
            if "g" not in options:
                break
        return from_bytes(b"".join(pieces) + (subject[done:] if "f" in options else b""))

    return substitute


builtin("regexps", str, str, str, str, if_undefined=UNDEFINED)(_substitution(""))
builtin("replace", str, str, str, str, if_undefined=UNDEFINED)(_substitution("f"))
builtin("replaceAll", str, str, str, str, if_undefined=UNDEFINED)(_substitution("fg"))
