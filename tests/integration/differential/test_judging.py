"""The comparison itself, on made-up runs."""

import pytest

from .judging import Rules, complaints, replacing
from .running import Outcome, Run
from .scenario import parse

RULES = Rules([], {"hosts": replacing(r"node\d", "node#")}, ["Known"])
PINNED = "$ step\ndiffers: Known\n- theirs\n+ ours"


def judge(scenario, theirs, ours):
    runs = (
        Run(side, {}, 0, 0, [Outcome(*outcome)]) for side, outcome in (("peer", theirs), ("gridherd", ours))
    )
    return "".join(complaints(parse(scenario, "file"), *runs, RULES))


@pytest.mark.parametrize(
    ("scenario", "theirs", "ours"),
    [
        ("$ step", ("a\n", "b\n", 1), ("a\n", "b\n", 1)),
        ("$ step\nmask: hosts", ("node1\n", "", 0), ("node2\n", "", 0)),
        ("% step", ("a\n", "", 0), ("b\n", "", 0)),
        (PINNED, ("same\ntheirs\n", "", 0), ("same\nours\n", "", 0)),
    ],
)
def test_what_passes(scenario, theirs, ours):
    assert judge(scenario, theirs, ours) == ""


@pytest.mark.parametrize(
    ("scenario", "theirs", "ours", "words"),
    [
        ("$ step", ("a\n", "", 0), ("", "a\n", 0), "+[stderr] a"),
        ("$ step", ("a\n", "", 0), ("a\n", "", 1), "+[exit 1]"),
        ("$ step", ("a\n", "", 0), ("a", "", 0), "[no newline]"),
        ("$ step", ("", "", 1), ("", "", 1), "shows nothing"),
        ("$ step", ("a\n", "", None), ("a\n", "", None), "[timed out]"),
        ("% step", ("", "", 0), ("", "", 1), "failed on gridherd"),
        (PINNED, ("a\n", "", 0), ("a\n", "", 0), "both print"),
        (PINNED, ("theirs\nmore\n", "", 0), ("ours\n", "", 0), "- more"),
        (PINNED.replace("Known", "Other"), ("theirs\n", "", 0), ("ours\n", "", 0), "no row 'Other'"),
    ],
)
def test_what_fails(scenario, theirs, ours, words):
    assert words in judge(scenario, theirs, ours)
