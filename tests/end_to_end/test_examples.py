from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_demo_counts_the_primes(live):
    assert live.sh(f"sh '{EXAMPLES}/primes/run.sh'").endswith("There are 2433654 primes up to 40 million.\n")
