"""gridherd beside its peers, on the same work. Run it on an idle machine.

Every round gives each system a fresh cluster, one after another, as a machine's speed drifts.
Grid Engine and Slurm need root.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import click
from harness import BIN

from gridherd.wire.home import CA_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / "tests/peers"
EIGHT = "--slots", "8"
SIMULATED = "--simulate", "--hosts", "1000", *EIGHT
SANDBOX = BIN / "gridherd", "sandbox"
# HyperQueue listens on every address, and its worker calls the server by the machine's name.
LOOPBACK_ONLY = (
    *("unshare", "--map-root-user", "--net", "--uts", "sh", "-ec"),
    'PATH=$PATH:/usr/sbin; ip link set lo up; hostname localhost; exec "$@"',
    "sh",
)


@dataclass(frozen=True)
class Contender:
    # As many as it runs in a few seconds.
    short_jobs: int
    # The command that wraps a fresh cluster around `measure.py`, and the cases that run in it.
    clusters: dict[tuple[object, ...], str]


CONTENDERS = {
    "gridherd": Contender(
        2500,
        {
            (): "personal",
            (*SANDBOX, *SIMULATED, "--"): "fill",
            (*SANDBOX, *EIGHT, "--"): "commands start million procs array separate backlog",
        },
    ),
    "xargs": Contender(2500, {(): "xargs"}),
    "hyperqueue": Contender(1000, {LOOPBACK_ONLY: "start array separate backlog"}),
    "gridengine": Contender(
        40,
        {
            (PEERS / "gridengine", "--tuned", *EIGHT, "--"): "memory commands start array separate",
            (PEERS / "gridengine", "--tuned", *SIMULATED, "--"): "fill",
        },
    ),
    "slurm": Contender(
        200, {(PEERS / "slurm", "--tuned", *EIGHT, "--"): "memory commands start array separate"}
    ),
    "htcondor": Contender(
        80, {(PEERS / "htcondor", "--tuned", *EIGHT, "--"): "memory commands start array separate"}
    ),
}


def measure(system: str, only: tuple[str, ...]) -> dict[str, float]:
    contender, figures = CONTENDERS[system], {}
    for wrapper, listed in contender.clusters.items():
        if cases := [case for case in listed.split() if not only or case in (*only, "xargs")]:
            command = [
                *wrapper,
                sys.executable,
                HERE / "measure.py",
                system,
                str(contender.short_jobs),
                *cases,
            ]
            with tempfile.TemporaryDirectory(prefix="gridherd-bench-") as directory:
                done = subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, check=False)
                if done.returncode:
                    raise click.ClickException(f"{system} failed in one of: {', '.join(cases)}")
                figures |= json.loads(Path(directory, "figures.json").read_text())
    return figures


@click.command(help=__doc__)
@click.argument("systems", nargs=-1, type=click.Choice(CONTENDERS))
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
@click.option("--case", "cases", multiple=True, help="Run only this case of measure.py.")
@click.option("--print-only", is_flag=True, required=True, help="Leave the docs alone.")
def main(systems: tuple[str, ...], rounds: int, cases: tuple[str, ...], print_only: bool) -> None:
    for variable in URL_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE:
        os.environ.pop(variable, None)
    results = defaultdict(list)
    for number in range(1, rounds + 1):
        for system in systems or CONTENDERS:
            began = time.monotonic()
            figures = measure(system, cases)
            for name, value in figures.items():
                results[system, name].append(value)
            told = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
            click.echo(f"Round {number}, {system}, {time.monotonic() - began:.0f} s: {told}", err=True)
    for (system, name), values in results.items():
        click.echo(
            f"{system:11} {name:15} {statistics.median(values):8.1f} ({min(values):.1f} to {max(values):.1f})"
        )


if __name__ == "__main__":
    main()
