"""A job's terms in its ads. Each rule reads and writes one attribute, so it serves an edit as well."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import takewhile
from posixpath import basename
from typing import NamedTuple

from gridherd.classad import Expr, parse, quote, tree
from gridherd.core.condor.completion import remap_text
from gridherd.model.condor.ads import ProcAds, readable, string_in
from gridherd.model.condor.columns import Columns
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.grid import Ruling
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.terms import Terms

RUN_LIMIT, QUEUE_LIMIT = "maxRunTime", "maxQTime"
_RAN_TOO_LONG = f"JobStatus == 2 && time() - JobCurrentStartDate > {RUN_LIMIT}"
_WAITED_TOO_LONG = f"JobStatus == 1 && time() - EnteredCurrentStatus > {QUEUE_LIMIT}"
_SAME_FILES, _TRANSFERS = "TARGET.FileSystemDomain == MY.FileSystemDomain", "TARGET.HasFileTransfer"
# A pool would start these beside the job's own, and so outside the wrapper.
_OTHER_PROGRAMS = "PreCmd", "PostCmd", "ToolDaemonCmd", "TransferPlugins"


class _Rule(NamedTuple):
    setting: str
    attribute: str
    effect: str
    # From the attribute's text to the one that may stand. None is an absent one.
    change: Callable[[str | None], str | None]

    def apply(self, text: str | None) -> str | None:
        """Raises `Refused`."""
        return readable(self.attribute, self.change(text))


def ruled(spec: JobSpec, owner: Identity) -> tuple[ProcAds, list[Ruling]]:
    assert spec.ads
    columns, rulings = Columns(spec.ads), []
    for rule in _rules(spec, owner):
        before = columns.texts(rule.attribute)
        columns.derive(rule.attribute, [rule.attribute], rule.apply)
        if list(columns.texts(rule.attribute)) != list(before):
            rulings.append(Ruling(rule.setting, f"{rule.attribute} {rule.effect}"))
    return columns.ads(), rulings


def ruled_edits(
    spec: JobSpec, owner: Identity, edits: Mapping[str, str]
) -> tuple[dict[str, str], list[Ruling]]:
    """Raises `Refused`."""
    for name, text in edits.items():
        readable(name, text)
    allowed, rulings = dict(edits), []
    for rule in _rules(spec, owner):
        for name in (name for name in edits if name.lower() == rule.attribute.lower()):
            before = allowed[name]
            allowed[name] = rule.apply(before) or "undefined"
            if allowed[name] != before:
                rulings.append(Ruling(rule.setting, f"after an edit, {rule.attribute} {rule.effect}"))
    return allowed, rulings


def _rules(spec: JobSpec, owner: Identity) -> Iterator[_Rule]:
    terms = spec.terms
    yield from _time_limits(terms)
    if (group := terms.group) is not None:
        names = {"AccountingGroup": f"{group}.{owner.user}", "AcctGroup": group, "AcctGroupUser": owner.user}
        yield from (_fixed("groups", name, quote(value) if group else None) for name, value in names.items())
    for setting, name, wanted, implied in (
        ("arch", "Arch", terms.arch, ARCHITECTURE),
        ("opsys", "OpSys", terms.opsys, "LINUX"),
    ):
        if wanted:
            yield _requiring(setting, *(f"TARGET.{name} == {quote(value)}" for value in (wanted, implied)))
    if terms.wrapper:
        yield from (_fixed("wrapper", name, None) for name in _OTHER_PROGRAMS)
    if not terms.shared_filesystem:
        yield from _without_shared_files(spec)


def _time_limits(terms: Terms) -> Iterator[_Rule]:
    for setting, name, seconds, clause in (
        ("max_queue_time", QUEUE_LIMIT, terms.max_queue_time, _WAITED_TOO_LONG),
        ("max_run_time", RUN_LIMIT, terms.max_run_time, _RAN_TOO_LONG),
    ):
        if seconds:
            yield _Rule(setting, name, f"is at most {seconds} s", partial(_at_most, seconds))
            yield _Rule(setting, "PeriodicRemove", f"also holds if {clause}", partial(_or_else, clause))


def _without_shared_files(spec: JobSpec) -> Iterator[_Rule]:
    setting = "shared_filesystem"
    yield _fixed(setting, "ShouldTransferFiles", '"YES"')
    yield _fixed(setting, "WhenToTransferOutput", '"ON_EXIT"')
    yield _fixed(setting, "TransferOut", "true")
    yield _requiring(setting, _TRANSFERS, _SAME_FILES)
    scratch, inputs = spec.travelling_scratch, spec.travelling_files
    # After a final slash, a directory's contents are meant.
    inputs += [scratch if spec.scratch_returns else f"{scratch}/"] if scratch else []
    if inputs:
        yield _Rule(
            setting,
            "TransferInput",
            "includes its scratch directory and staged files",
            partial(_listing, ",", ",".join(inputs)),
        )
    if scratch and spec.scratch_returns:
        for attribute, separator, item in (
            ("TransferOutput", ",", basename(scratch)),
            ("TransferOutputRemaps", ";", remap_text(basename(scratch), scratch)),
        ):
            yield _Rule(
                setting, attribute, "includes its scratch directory", partial(_listing, separator, item)
            )


def _fixed(setting: str, attribute: str, text: str | None) -> _Rule:
    return _Rule(setting, attribute, f"= {text}" if text else "is dropped", lambda _: text)


def _requiring(setting: str, clause: str, in_place_of: str) -> _Rule:
    return _Rule(setting, "Requirements", f"include {clause}", partial(_and_also, clause, in_place_of))


def _at_most(seconds: int, text: str | None) -> str:
    asked = parse(text).constant if text else None
    is_less = isinstance(asked, int | float) and not isinstance(asked, bool) and 0 < asked < seconds
    return text if text and is_less else str(seconds)


# Workflow tools submit thousands of clusters with the same expressions.
@lru_cache(256)
def _or_else(clause: str, text: str | None) -> str:
    """The site's comes first, where an `error` in the job's own cannot reach it."""
    parts = _operands(text, "||") if text else []
    first = takewhile(lambda part: part[1:-1] in (_RAN_TOO_LONG, _WAITED_TOO_LONG), parts)
    return " || ".join(parts if f"({clause})" in first else [f"({clause})", *parts])


@lru_cache(256)
def _and_also(clause: str, in_place_of: str, text: str | None) -> str:
    """`in_place_of` is what admission implies for a job that stays among machines like the submitter's."""
    for implied in f"(({in_place_of}) || ({clause}))", f"({in_place_of})":
        text = text and text.replace(implied, f"({clause})")
    parts = _operands(text, "&&") if text else []
    return " && ".join(parts if f"({clause})" in parts else [*parts, f"({clause})"])


def _operands(text: str, operator: str) -> list[str]:
    root = parse(text).root
    if isinstance(root, tree.Chain) and root.operators[0] == operator:
        return [Expr(part).text for part in root.parts]
    return [text if isinstance(root, tree.Brackets) else f"({text})"]


def _listing(separator: str, item: str, text: str | None) -> str:
    own = string_in(text)
    return quote(
        own if f"{own}{separator}".startswith(item + separator) else separator.join(filter(None, (item, own)))
    )
