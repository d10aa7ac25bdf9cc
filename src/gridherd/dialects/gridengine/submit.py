"""A `qsub` command line as a job.

Options apply in this order, so that the later ones win: the cell's `sge_request`, the home
directory's `.sge_request`, the current directory's, the script's directives, the command line.
"""

import os.path
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gridherd.dialects.gridengine import script as scripts
from gridherd.dialects.gridengine.arguments import Flag, HelpWanted, usage
from gridherd.dialects.gridengine.errors import CannotRun, CommandError, cannot_read_script
from gridherd.dialects.gridengine.options import OPTIONS, UNSUPPORTED, BadValue, Draft, Option
from gridherd.dialects.gridengine.script import Place, Word
from gridherd.model.invocation import Invocation
from gridherd.model.patterns import check_patterns, is_number
from gridherd.model.spec import JobSpec, Origin, Request
from gridherd.wire.frames import STDIN

MAX_OPTIONS = 20_000
MAX_NESTING = 10
ORIGIN_VARIABLES = ("HOME", "LOGNAME", "PATH", "SHELL", "TZ", "MAIL")
_FORBIDDEN_IN_NAMES = {
    ":": "Colon (':')",
    "*": "Asterisk ('*')",
    "?": "Question mark ('?')",
    "@": "At ('@')",
    "\\": "Backslash ('\\')",
    " ": "Space (' ')",
}


@dataclass(frozen=True, slots=True)
class Qsub:
    spec: JobSpec
    switches: dict[str, bool]
    warnings: list[str]
    validation: str


class Given(NamedTuple):
    flag: str
    values: list[str]
    place: Place | None


def parse_qsub(invocation: Invocation, hosts: Collection[str], now: float) -> Qsub:
    reader = OptionReader(invocation, "qsub [options] [SCRIPT|- [ARGUMENT...]]", OPTIONS)
    words = [Word(argument) for argument in reversed(invocation.arguments)]
    typed = reader.options(words)
    command, *arguments = [word.text for word in reversed(words)] or [STDIN]
    defaults = [option for path in invocation.defaults for option in reader.file(path, optional=True)]

    draft = apply_options(defaults + typed, invocation, hosts, now)
    script = None
    if not draft.switches.get("binary"):
        script = read_script(invocation, command)
        prefix = next((given.values[0] for given in reversed(defaults + typed) if given.flag == "-C"), "#$")
        path = "STDIN" if command == STDIN else command
        directives = reader.lines(prefix, script, path) if prefix else []
        draft = apply_options(defaults + directives + typed, invocation, hosts, now)
        if line := scripts.stray_carriage_return(script):
            draft.warnings.append(f"{path}:{line} ends in CRLF, unlike the first line; it is left as it is")
    if draft.switches.get("binary"):
        script = None
        if command == STDIN:
            raise CommandError("qsub: command required for a binary job", 2)
    spec = to_spec(draft, command, tuple(arguments), script)
    return Qsub(spec, draft.switches, list(dict.fromkeys(draft.warnings)), draft.validation)


@contextmanager
def errors_of(command: str) -> Iterator[None]:
    """For the commands that share `qsub`'s options, and so its messages."""
    try:
        yield
    except CannotRun as error:
        raise CommandError(error.reason, error.code) from None
    except CommandError as error:
        raise CommandError(str(error).replace("qsub: ", f"{command}: ", 1), error.code) from None


def check_name(name: str) -> None:
    if name[:1].isdigit():
        hint = "Give the job another name with -N."
        raise CannotRun(f'denied: "{name}" is not a valid object name (cannot start with a digit)\n{hint}')
    for character, called in _FORBIDDEN_IN_NAMES.items():
        if character in name:
            raise CannotRun(f"{called} not allowed in objectname")


class OptionReader:
    """Splits words into options, following `-@`."""

    def __init__(self, invocation: Invocation, synopsis: str, known: Mapping[str, Option]) -> None:
        self._synopsis = synopsis
        self._known = known
        self._invocation = invocation
        self._nesting = 0
        self._count = 0

    def options(self, words: list[Word]) -> list[Given]:
        """Pop options off the reversed words, up to the first word that is none."""
        options: list[Given] = []
        while words and words[-1].text.startswith("-") and words[-1].text != STDIN:
            flag, place = words.pop()
            if flag == "--":
                break
            count = self._arity(flag, place)
            if len(words) < count:
                raise _error(f"{flag} option must have argument", 2, place)
            if flag == "-binding" and len(words) > 1 and words[-1].text in ("env", "pe", "set"):
                words.pop()
            values = [words.pop().text for _ in range(count)]
            options += self.file(values[0]) if flag == "-@" else [Given(flag, values, place)]
        return options

    def file(self, path: str, *, optional: bool = False) -> list[Given]:
        content = self._invocation.read(path)
        if content.missing and optional:
            return []
        if self._nesting >= MAX_NESTING:
            raise CommandError(f"qsub: -@ files nest more than {MAX_NESTING} deep at {path}", 2)
        try:
            if content.error:
                raise ValueError(content.error)
            text = scripts.clean(content.text)
        except ValueError as error:
            raise CommandError(f"qsub: cannot read options from {path}: {error}", 14) from None
        self._nesting += 1
        options = self.lines("", text, path)
        self._nesting -= 1
        return options

    def lines(self, prefix: str, text: str, path: str) -> list[Given]:
        options: list[Given] = []
        for words in _lines(prefix, text, path):
            self._spend(1 + len(words), path)
            words.reverse()
            options += self.options(words)
            if words:
                raise _error(f'"{words[-1].text}" is not an option', 5, words[-1].place)
        return options

    def _arity(self, flag: str, place: Place | None) -> int:
        if flag in ("-help", "--help"):
            flags = {name: Flag(option.value, option.purpose) for name, option in self._known.items()}
            raise HelpWanted(usage(self._synopsis, flags))
        if flag in UNSUPPORTED.split() and flag not in self._known:
            raise _error(f"gridherd does not support the option {flag}", 2, place)
        if flag not in self._known:
            raise _error(f'invalid option argument "{flag}"', 2, place)
        return len(self._known[flag].value.split())

    def _spend(self, count: int, path: str) -> None:
        self._count += count
        if self._count > MAX_OPTIONS:
            raise CommandError(
                f"qsub: more than {MAX_OPTIONS} words and lines of options, reached in {path}", 2
            )


def _lines(prefix: str, text: str, path: str) -> Iterator[list[Word]]:
    try:
        for words in scripts.lines_with(prefix, text, path):
            yield list(islice(words, MAX_OPTIONS + 1))
    except ValueError as error:
        raise cannot_read_script(error, 2) from None


def _error(message: object, code: int, place: Place | None) -> CommandError:
    return (
        cannot_read_script(f"{message} ({place})", code) if place else CommandError(f"qsub: {message}", code)
    )


def read_script(invocation: Invocation, path: str) -> str:
    content = invocation.read(path)
    name = "stdin" if path == STDIN else path
    if content.missing:
        raise cannot_read_script(f"error opening {name}: {content.error}", 14)
    try:
        if content.error:
            raise ValueError(content.error)
        script = scripts.clean(content.text)
    except ValueError as error:
        hint = '; submit a program with "-b y"' * isinstance(error, scripts.NotText)
        raise cannot_read_script(f"error reading from file {name}: {error}{hint}", 4) from None
    if not script and path == STDIN:
        raise cannot_read_script("no input read from stdin", 4)
    if not script:
        raise CannotRun("job rejected: no script in your request")
    return script


def apply_options(
    options: list[Given],
    invocation: Invocation,
    hosts: Collection[str],
    now: float,
    known: Mapping[str, Option] = OPTIONS,
) -> Draft:
    draft = Draft(invocation, hosts, now)
    source = None
    for flag, values, place in options:
        # `-soft` reaches no further than its own file.
        if source != (source := place and place.path):
            draft.switches.pop("soft", None)
        if flag == "-clear":
            draft = Draft(invocation, hosts, now)
        elif apply := known[flag].apply:
            try:
                apply(draft, *values)
            except BadValue:
                raise _error(f'invalid option argument "{flag} {" ".join(values)}"', 7, place) from None
            except ValueError as error:
                raise _error(error, 7, place) from None
            except CannotRun:
                raise
            except CommandError as error:
                raise _error(error, error.code, place) from None
    try:
        check_patterns(dependency.reference for dependency in draft.dependencies)
    except ValueError as error:
        raise _error(f"among the jobs to wait for, {error}", 7, None) from None
    return draft


def to_spec(draft: Draft, command: str, arguments: tuple[str, ...], script: str | None) -> JobSpec:
    invocation, fields = draft.invocation, draft.spec
    if command == STDIN:
        command = "STDIN"
    if "name" not in fields:
        through_shell = script is None and fields.get("through_shell", True)
        fields["name"] = name_for(re.split(r"[\s;]", command.strip())[0] if through_shell else command)
    check_name(fields["name"])
    variables = {name: value for name in ORIGIN_VARIABLES if (value := invocation.environment.get(name))}
    parent = invocation.environment.get("JOB_ID", "")
    return JobSpec(
        command=command,
        arguments=arguments,
        script=script,
        environment={"TERM": invocation.environment.get("TERM", ""), **draft.environment},
        request=Request(**draft.request_fields()),
        dependencies=tuple(dict.fromkeys(draft.dependencies)),
        context=draft.edited_context({}),
        rerun_code=99,
        error_code=100,
        origin=Origin(
            invocation.host, invocation.directory or "", variables, int(parent) if is_number(parent) else None
        ),
        **fields,
    )


def name_for(command: str) -> str:
    """A file may be named in ways that a job may not."""
    name = "".join(char if char.isprintable() else "_" for char in os.path.basename(command))
    return re.sub(f"[{re.escape(''.join(_FORBIDDEN_IN_NAMES))}]", "_", name)
