"""Naming many jobs in one line of a log."""

from collections.abc import Iterable

from gridherd.model.tasks import TaskSet

_LONGEST_RUN = 5


def name_jobs(ids: Iterable[int]) -> str:
    """Long runs are ranges, or each look at thousands of jobs would add a page to the log."""
    runs = (
        f"{first}-{end - 1}" if end - first > _LONGEST_RUN else ",".join(map(str, range(first, end)))
        for first, end in TaskSet.of_each(set(ids)).intervals()
    )
    return f"job {','.join(runs)}"
