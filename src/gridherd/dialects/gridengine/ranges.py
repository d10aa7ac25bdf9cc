"""Task ranges and lists of jobs, as Grid Engine writes them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from gridherd.model.patterns import is_number
from gridherd.model.tasks import TaskRange, TaskSet

MAX_TASK_ID = 2**31 - 1
_RANGE = re.compile(r"([0-9]{1,20})(?:[-:]([0-9]{1,20})(?::(-?[0-9]{1,20}))?)?")


class Selector(NamedTuple):
    # A job's number, or a pattern for names.
    reference: str
    tasks: TaskRange | None = None


def parse_range(text: str) -> TaskRange:
    """Read `N`, `N-M`, `N:M`, `N-M:STEP`, or a list of evenly spaced numbers."""
    if "," in text:
        return _parse_list(text.split(","))
    if not (match := _RANGE.fullmatch(text.strip())):
        raise ValueError(f'Numerical value invalid!\n"{text}" is not a task range such as 1-10 or 1-10:2')
    first, last = sorted((int(match[1]), int(match[2] or match[1])))
    step = int(match[3] or 1)
    if step <= 0:
        raise ValueError("Negative or zero step in range is not allowed")
    if max(last, step) > MAX_TASK_ID:
        raise ValueError(f'the task range "{text}" goes past {MAX_TASK_ID}')
    return TaskRange(first, last, step)


def _parse_list(items: list[str]) -> TaskRange:
    numbers = sorted(set(map(int, items))) if all(map(is_number, items)) else []
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(steps) != 1:
        raise ValueError("-t option only allows one range specification")
    return parse_range(f"{numbers[0]}-{numbers[-1]}:{steps.pop()}")


def format_range(tasks: TaskRange) -> str:
    return f"{tasks.first}-{tasks.last}:{tasks.step}"


def format_tasks(array: TaskRange, tasks: TaskSet) -> str:
    return ",".join(
        format_range(run) if len(run) > 2 else ",".join(map(str, run.each(run.everything())))
        for run in array.runs(tasks)
    )


def split_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parse_selectors(words: Sequence[str]) -> list[Selector]:
    """Read `7`, `7.2-4`, `7 -t 2-4` and names, separated by blanks or commas."""
    selectors: list[Selector] = []
    remaining = iter(words)
    for word in remaining:
        if word == "-t":
            tasks = next(remaining, "")
            if not selectors:
                raise ValueError(
                    f"found lonely '-t {tasks}' option (The -t option needs a leading job name)."
                )
            selectors[-1] = Selector(selectors[-1].reference, parse_range(tasks))
            continue
        for item in split_list(word):
            number, dot, tasks = item.partition(".")
            selectors.append(
                Selector(number, parse_range(tasks)) if dot and is_number(number) else Selector(item)
            )
    return selectors
