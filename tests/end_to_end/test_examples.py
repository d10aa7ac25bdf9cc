import re
from pathlib import Path

from support.manual import TUTORIAL, blocks, follow

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_demo_counts_the_primes(live):
    assert live.sh(f"sh '{EXAMPLES}/primes/run.sh'").endswith("There are 2433654 primes up to 40 million.\n")


def test_a_computation_moved_across_three_hosts_gives_the_same_answer(unstarted):
    live = unstarted.start(hosts=3)
    output = live.sh(f"sh '{EXAMPLES}/checkpoint/run.sh' 5000000")
    assert output.endswith("That is the answer of the undisturbed run.\n")
    runs = re.findall(r"^run (\d) on (\w+) goes on from round (\d+)$", output, re.MULTILINE)
    assert [run[:2] for run in runs] == [("0", "node1"), ("1", "node2"), ("2", "node3")]
    assert 0 == int(runs[0][2]) < int(runs[1][2]) < int(runs[2][2])


def test_the_tutorial_works_as_written(unstarted):
    follow([step for block in blocks(TUTORIAL) for step in block], unstarted.sh)
