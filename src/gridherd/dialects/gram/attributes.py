"""The attributes of a request, and their values as words, numbers and pairs."""

import re
from collections.abc import Iterable

from gridherd.dialects.gram.errors import Code, GramError, Place
from gridherd.dialects.gram.substitution import SUBSTITUTION, Item, Scope
from gridherd.dialects.gram.syntax import Boolean, Relation, Spec, key_of
from gridherd.model.condor.procs import NODE

# Each with the error for a value of the wrong shape.
_KNOWN = {
    "arguments": Code.RSL_ARGUMENTS,
    "count": Code.RSL_COUNT,
    "directory": Code.RSL_DIRECTORY,
    "dry_run": Code.RSL_DRY_RUN,
    "environment": Code.RSL_ENVIRONMENT,
    "executable": Code.RSL_EXECUTABLE,
    "expiration": Code.RSL_SCHEDULER_SPECIFIC,
    "file_clean_up": Code.RSL_FILE_CLEAN_UP,
    "file_stage_in": Code.RSL_FILE_STAGE_IN,
    "file_stage_in_shared": Code.RSL_FILE_STAGE_IN_SHARED,
    "file_stage_out": Code.RSL_FILE_STAGE_OUT,
    "host_count": Code.RSL_HOST_COUNT,
    "job_type": Code.RSL_JOB_TYPE,
    "library_path": Code.RSL_ENVIRONMENT,
    "max_cpu_time": Code.RSL_MAX_CPU_TIME,
    "max_memory": Code.RSL_MAX_MEMORY,
    "max_time": Code.RSL_MAX_TIME,
    "max_wall_time": Code.RSL_MAX_WALL_TIME,
    "min_memory": Code.RSL_MIN_MEMORY,
    "project": Code.RSL_PROJECT,
    "queue": Code.RSL_QUEUE,
    "save_job_description": Code.RSL_SAVE_STATE,
    "save_state": Code.RSL_SAVE_STATE,
    "scratch_dir": Code.RSL_SCRATCH,
    "stderr": Code.RSL_STDERR,
    "stdin": Code.RSL_STDIN,
    "stdout": Code.RSL_STDOUT,
    "two_phase": Code.RSL_TWO_PHASE,
    "username": Code.RSL_USER_NAME,
    **dict.fromkeys(("condor_arch", "condor_os", "condorsubmit", "xcount"), Code.RSL_SCHEDULER_SPECIFIC),
}
_KEYS = frozenset(map(key_of, _KNOWN))
_OF_RESTARTS = "restart", "stdoutposition", "stderrposition"
_WHY_NOT = {
    "grammyjob": "it is obsolete",
    "proxytimeout": "a job has no X.509 proxy",
    **dict.fromkeys(("gasscache", "remoteiourl"), "there is no GASS"),
    **dict.fromkeys(("loglevel", "logpattern"), "each job has a trace, which `gridherd show` prints"),
    **dict.fromkeys(
        ("shouldtransferfiles", "whentotransferoutput", "transferinputfiles", "transferoutputfiles"),
        "it is not among the site's allowed_overrides",
    ),
}
_NUMBER = re.compile("[0-9]{1,9}")


class Attributes:
    """Each reader takes a name as `_KNOWN` spells it, and raises GramError."""

    def __init__(self, spec: Spec, scope: Scope, overrides: Iterable[str]) -> None:
        """The submit commands in `overrides` may stand as attributes, too."""
        self._relations: dict[str, Relation] = {}
        self._items: dict[str, tuple[Item, ...]] = {}
        self.commands = {name: key for name in overrides if (key := key_of(name)) not in _KEYS}
        for relation in relations_of(spec):
            if relation.key == SUBSTITUTION:
                scope.define(relation)
                continue
            self._admit(relation)
            self._relations[relation.key] = relation
            self._items[relation.key] = scope.items(relation.values)

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self._relations

    def place(self, name: str) -> Place | None:
        return relation.place if (relation := self._relations.get(key_of(name))) else None

    def error(self, name: str, detail: str, code: Code | None = None) -> GramError:
        return GramError(code or _KNOWN.get(name, Code.RSL_SCHEDULER_SPECIFIC), detail, self.place(name))

    def words(self, name: str) -> list[str]:
        return self._texts(name, self._items.get(key_of(name), ()), f"{name} takes no list in brackets")

    def word(self, name: str) -> str | None:
        words = self.words(name)
        if len(words) > 1 or words == [""]:
            raise self.error(name, f"{name} takes one value, which is not empty; quote one that has blanks")
        return words[0] if words else None

    def pairs(self, name: str) -> list[tuple[str, str]]:
        pairs, complaint = [], f"{name} takes pairs in brackets, such as (a b)(c d)"
        for item in self._items.get(key_of(name), ()):
            if isinstance(item, str) or len(item) != 2:
                raise self.error(name, complaint)
            first, second = self._texts(name, item, complaint)
            pairs.append((first, second))
        return pairs

    def number(self, name: str, invalid: Code, least: int = 1, most: int = 999_999_999) -> int | None:
        if (word := self.word(name)) is None:
            return None
        if not _NUMBER.fullmatch(word) or not least <= int(word) <= most:
            raise self.error(
                name, f"{name} is a whole number from {least} to {most:,}, not {word!r}", invalid
            )
        return int(word)

    def flag(self, name: str) -> bool:
        if (word := (self.word(name) or "no").lower()) not in ("yes", "no"):
            raise self.error(name, f"{name} is yes or no, not {word!r}")
        return word == "yes"

    def _texts(self, name: str, items: tuple[Item, ...], complaint: str) -> list[str]:
        texts = [item for item in items if isinstance(item, str)]
        if len(texts) < len(items):
            raise self.error(name, complaint)
        for mark in "$$(", NODE:
            if any(mark in text for text in texts):
                raise self.error(name, f"{name} cannot hold {mark!r}, which HTCondor would replace")
        return texts

    def _admit(self, relation: Relation) -> None:
        key, name, place = relation.key, relation.name, relation.place
        if key in _OF_RESTARTS:
            raise GramError(Code.INVALID_SUBMIT_ATTRIBUTE, f"{name} is only for restarts", place)
        if key not in _KEYS and key not in self.commands.values():
            why = _WHY_NOT.get(
                key, "GRAM has no such attribute, nor is it among the site's allowed_overrides"
            )
            raise GramError(Code.PARAMETER_NOT_SUPPORTED, f"{name!r}: {why}", place)
        if first := self._relations.get(key):
            raise GramError(Code.BAD_RSL, f"{name} was given already, at {first.place}", place)


def relations_of(spec: Spec) -> list[Relation]:
    """GRAM takes one `&` of `=` relations, though the grammar has more."""
    if spec.operator == "+":
        raise GramError(Code.BAD_RSL, "a multi-request is not supported; send each by itself", spec.place)
    if not isinstance(spec, Boolean) or spec.operator != "&":
        raise GramError(Code.BAD_RSL, "a request has the form &(name=value)(name=value)", spec.place)
    for operand in spec.operands:
        if operand.operator != "=":
            raise GramError(Code.BAD_RSL, f"a request may use '=', not {operand.operator!r}", operand.place)
    return [operand for operand in spec.operands if isinstance(operand, Relation)]
