"""Comparing two runs of a scenario, step by step."""

import difflib
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .running import Outcome, Run
from .scenario import Step

Mask = Callable[[str, Run], str]


@dataclass(frozen=True)
class Rules:
    masks: Sequence[Mask]
    # Those that a step must ask for.
    named_masks: Mapping[str, Mask]
    # The topics of the documented differences.
    rows: Collection[str]


def replacing(pattern: str, replacement: str) -> Mask:
    return lambda text, run: re.sub(pattern, replacement, text, flags=re.MULTILINE)


def digits_of(pattern: str) -> Mask:
    """Hides only the digits of the first group, so that its width and shape are still compared."""

    def hide(match: re.Match[str]) -> str:
        start, end = (index - match.start() for index in match.span(1))
        return match[0][:start] + re.sub(r"\d", "#", match[1]) + match[0][end:]

    return lambda text, run: re.sub(pattern, hide, text, flags=re.MULTILINE)


def path_in(variable: str) -> Mask:
    return lambda text, run: text.replace(run.environment[variable], f"${variable}")


def moments_of_the_run(pattern: str, layout: str) -> Mask:
    """Any other time, such as one that the scenario gave or one in the wrong zone, is compared."""

    def mask(text: str, run: Run) -> str:
        def hide(match: re.Match[str]) -> str:
            moment = int(match[0]) if layout == "%s" else time.mktime(time.strptime(match[0], layout))
            return f"<{layout}>" if run.began - 1 <= moment <= run.ended else match[0]

        return re.sub(pattern, hide, text)

    return mask


def documented_differences(page: Path, part: str) -> list[str]:
    """The first cell of each row in that part's tables whose first column is "Topic"."""
    text = page.read_text().partition(f"\n## {part}\n")[2].partition("\n## ")[0]
    tables = re.findall(r"^\| Topic \|.*\n\|[-|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [row.split("|")[1].strip() for table in tables for row in table.splitlines()]


def transcript(outcome: Outcome, run: Run, masks: Sequence[Mask]) -> list[str]:
    lines = []
    for label, output in ("", outcome.stdout), ("[stderr] ", outcome.stderr):
        text = output
        for mask in masks:
            text = mask(text, run)
        *whole, rest = text.split("\n")
        lines += [label + line for line in whole] + [f"{label}{rest}[no newline]"] * bool(rest)
    if outcome.code != 0:
        lines.append("[timed out]" if outcome.code is None else f"[exit {outcome.code}]")
    return lines


def complaints(steps: Sequence[Step], peer: Run, gridherd: Run, rules: Rules) -> Iterator[str]:
    for index, step in enumerate(steps):
        masks = [*rules.masks, *(rules.named_masks[name] for name in step.masks)]
        shown = {run.side: transcript(run.outcomes[index], run, masks) for run in (peer, gridherd)}
        heading = f"{step.place}: {step.command}\n"
        if broken := [run.side for run in (peer, gridherd) if _broke(step, run.outcomes[index])]:
            yield heading + "\n".join(_listing(f"It failed on {side}:", shown[side]) for side in broken)
            return
        if step.compared and (fault := _fault(step, *shown.values(), rules)):
            yield heading + fault


def _broke(step: Step, outcome: Outcome) -> bool:
    return outcome.code is None or (not step.compared and outcome.code != 0)


def _fault(step: Step, theirs: list[str], ours: list[str], rules: Rules) -> str | None:
    if not step.rows:
        if theirs != ours:
            return "\n".join(difflib.unified_diff(theirs, ours, "peer", "gridherd", lineterm=""))
        # A mistake in a step tends to look like this, and would pass for ever.
        if all(line.startswith("[exit ") for line in ours) or any("[stderr] bash: " in line for line in ours):
            return _listing("This shows nothing about either scheduler:", ours)
        return None
    if unknown := [row for row in step.rows if row not in rules.rows]:
        return f"The table of differences has no row {unknown[0]!r}."
    if theirs == ours:
        return _listing("It is marked as differing, but both print:", ours)
    if (found := list(differences(theirs, ours))) != step.pinned:
        return "\n".join(["It should differ by:", *step.pinned, "It differs by:", *found])
    return None


def differences(theirs: list[str], ours: list[str]) -> Iterator[str]:
    """As a scenario pins them: without the blanks at the ends of lines, which editors strip."""
    for tag, start, end, our_start, our_end in difflib.SequenceMatcher(None, theirs, ours).get_opcodes():
        if tag != "equal":
            yield from (f"- {line}".rstrip() for line in theirs[start:end])
            yield from (f"+ {line}".rstrip() for line in ours[our_start:our_end])


def _listing(title: str, lines: list[str]) -> str:
    return "\n".join([title, *(f"| {line}" for line in lines)])
