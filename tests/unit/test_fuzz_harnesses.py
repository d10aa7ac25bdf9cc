"""The harnesses of `make fuzz` still reach the far end of the product."""

import importlib

import pytest
from fuzz import HARNESSES


@pytest.mark.parametrize("name", HARNESSES)
def test_a_harness_accepts_its_seeds_and_refuses_nonsense(name):
    harness = importlib.import_module(f"fuzz.{name}")
    assert [seed for seed in harness.SEEDS if not harness.accepts(seed)] == []
    assert not harness.accepts("Aq\n#$ ) \udcff")
