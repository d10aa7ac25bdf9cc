"""A quick set of seeds. `tests/integration/test_simulated_faults.py` has more, and plants faults."""

import json

import pytest
from click.testing import CliRunner
from support.plants import PLANTS

from gridherd.cli.commands.simulate import simulate


def run(*arguments):
    return CliRunner().invoke(simulate, arguments)


def test_every_promise_is_kept():
    result = run("--faults", "--runs", "20", "--json")
    assert result.exit_code == 0, result.stderr
    totals = json.loads(result.stdout)
    assert (totals["runs"], totals["last_seed"], totals["violation"]) == (20, 19, None)
    assert totals["attempts"] > totals["jobs"] > 100


def test_a_broken_promise_ends_the_runs_with_its_seed_and_story_and_the_seed_repeats_it(monkeypatch):
    PLANTS["ledger_obeys_a_repeated_launch"][0](monkeypatch.setattr)
    found = run("--faults", "--seed", "5", "--runs", "100")
    seed = found.stdout.split()[1]
    assert (
        found.exit_code == 1 and f"seed {seed}: attempt " in found.stderr and "starts twice" in found.stderr
    )
    assert "master1  takes over" in found.stdout
    assert run("--faults", "--seed", seed).output == found.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either TRACE or --faults"),
        ("--faults trace", "either TRACE or --faults"),
        ("--faults --slots 4", "--slots does not go with --faults"),
        ("trace --seed 0", "--seed needs --faults"),
    ],
)
def test_options_of_the_other_mode_are_refused(arguments, message):
    result = run(*arguments.split())
    assert result.exit_code == 2 and message in result.stderr
