"""Naming jobs to HTCondor's commands, and reading what those say."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gridherd.classad import quote
from gridherd.dialects.htcondor.pool.description import TAG
from gridherd.model.tasks import TaskSet

# What `condor_rm` and its like say, with status 1, when they had nothing to do.
NONE_MATCHED = "all jobs matching constraint"
NO_HISTORY = "HISTORY is unset"
LIMITS = "MAX_JOBS_PER_SUBMISSION", "MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED"

_SUBMITTED = re.compile(r"^(\d+)\.0 - \1\.\d+$", re.MULTILINE | re.ASCII)
_UNREACHABLE = re.compile(
    r"failed to (connect|send|create (cluster|proc))|can't find address|timed? ?out|CEDAR:|SECMAN:"
    r"|AUTHENTICATE:|errno=\d+|no space left|quota exceeded",
    re.IGNORECASE,
)
# Linux limits one argument to 128 KiB.
_TERMS_AT_ONCE = 500


def cluster_in(text: str) -> int | None:
    """From `condor_submit -terse`."""
    return int(found[1]) if (found := _SUBMITTED.search(text)) else None


def is_full(complaint: str) -> bool:
    return any(limit in complaint for limit in LIMITS)


def may_pass(complaint: str) -> bool:
    return bool(_UNREACHABLE.search(complaint))


def tagged(tag: str) -> str:
    """Not by its cluster's number, which a schedd that has lost its queue gives out again."""
    return f"{TAG} == {quote(tag)}"


def constraints(procs: Mapping[str, list[int]]) -> Iterator[str]:
    """Together they match these procs of each tag."""
    terms = [
        f"{tagged(tag)} && ProcId >= {first} && ProcId < {end}"
        for tag, members in procs.items()
        for first, end in TaskSet.of_each(members).intervals()
    ]
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        yield " || ".join(terms[start : start + _TERMS_AT_ONCE])


def ads_in(text: str) -> list[dict[str, Any]]:
    """From `-json`, which prints nothing for no jobs. Raises ValueError."""
    ads = json.loads(text or "[]", strict=False)
    if not isinstance(ads, list) or not all(
        isinstance(ad, dict) and ad.keys() >= {TAG, "ClusterId", "ProcId"} for ad in ads
    ):
        raise ValueError("it is no list of jobs")
    return ads
