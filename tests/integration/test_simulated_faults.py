"""The fault simulator: more seeds, faults that it must find, and exact replay."""

import os
import re
import subprocess
import sys

import pytest
from support.plants import PLANTS

from gridherd.simulator.faults.trial import run_trial


def test_every_promise_is_kept_under_every_kind_of_fault():
    verdicts = list(map(run_trial, range(1000, 1150)))
    assert {verdict.seed: verdict.violation for verdict in verdicts if verdict.violation} == {}
    story = "\n".join(line for verdict in verdicts for line in verdict.story)
    expected = (
        *("crashes", "wakes", "has been replaced", "a commit fails\n", "though it has landed", "is cut off"),
        *(
            "link breaks",
            "execd is killed",
            "loses power",
            "clock steps",
            "ends: lost",
            "ends: lease_expired",
        ),
        *("ends: migrated", "saves checkpoint", "its clean-up", "qrsh -inherit", " again\n"),
    )
    assert [event for event in expected if event not in story] == []


@pytest.mark.parametrize("name", PLANTS)
def test_a_planted_fault_is_found(name, monkeypatch):
    plant, complaint, near = PLANTS[name]
    plant(monkeypatch.setattr)
    assert any(re.search(complaint, run_trial(seed).violation or "") for seed in range(near, near + 3000))


def test_a_seed_gives_the_same_story_whatever_pythons_own_seed():
    command = [sys.executable, "-m", "gridherd", "simulate", "--faults", "--runs", "15", "--story"]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second and first.count(b"Seed ") == 15
