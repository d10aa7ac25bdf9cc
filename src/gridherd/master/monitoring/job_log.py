"""The master's log lines about jobs, made from the journal's entries once those are committed."""

from collections import defaultdict

from gridherd.model.changes import Changes
from gridherd.model.jobs import Submission
from gridherd.model.journal import Entry, EventKind
from gridherd.model.naming import name_jobs
from gridherd.model.reasons import say_outcome

# For one commit. Past it, jobs share lines, so that a huge transaction does not hold the master up.
MOST_LINES = 2000
_MOST_RANGES = 10
_LONGEST_REASON = 400


def job_lines(changes: Changes) -> list[str]:
    # `FINISHED` only repeats how the last task ended.
    entries = [entry for entry in changes.journal if entry.kind is not EventKind.FINISHED]
    submissions = {submission.id: submission for submission in changes.submissions}
    lines = [_line(entry, submissions.get(entry.job)) for entry in entries[:MOST_LINES]]
    rest: defaultdict[EventKind, list[int]] = defaultdict(list)
    for entry in entries[MOST_LINES:]:
        rest[entry.kind].append(entry.job)
    return lines + [f"{name_jobs(jobs)}: tasks {kind}" for kind, jobs in rest.items()]


def _line(entry: Entry, submission: Submission | None) -> str:
    line = f"job {entry.job}: {_name_tasks(entry)} {entry.kind}"
    if entry.kind is EventKind.SUBMITTED and submission:
        return f"{line} by {submission.owner.user} as {submission.spec.name[:_LONGEST_REASON]!r}"
    if entry.host:
        line += f" on {entry.host}"
    reason = say_outcome(entry.outcome) if entry.outcome else entry.reason
    return f"{line}: {reason[:_LONGEST_REASON]}" if reason else line


def _name_tasks(entry: Entry) -> str:
    step, ranges = entry.numbering[1], list[str]()
    if entry.tasks.span == step:
        return f"task {entry.tasks.first}"
    for first, end in entry.tasks.intervals():
        if len(ranges) == _MOST_RANGES:
            ranges.append("...")
            break
        last = end - step
        ranges.append(str(first) if first == last else f"{first}-{last}" + f":{step}" * (step > 1))
    return f"tasks {','.join(ranges)}"
