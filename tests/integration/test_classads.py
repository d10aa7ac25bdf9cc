"""The long run of the random checks in tests/unit/classad."""

import pytest
from support import classads

pytestmark = pytest.mark.parametrize("seed", [2, 3])


def test_operators_agree_with_htcondor(seed):
    assert classads.disagreements(classads.operations(seed, count=15_000)) == []


def test_functions_agree_with_htcondor(seed):
    assert classads.disagreements(classads.calls(seed, count_each=400)) == []


def test_matches_agree_with_htcondor(seed):
    classads.check_matches(seed, count=5000)


def test_deadlines_agree_with_a_stepped_clock(seed):
    assert classads.check_deadlines(seed, count=6000) > 0.98


def test_nothing_raises(seed):
    classads.check_extremes(seed, count_each=150)
