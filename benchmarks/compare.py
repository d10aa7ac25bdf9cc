"""Run gridherd and its peers on the same work, and write the results into docs/performance.md.

Use an idle machine. Grid Engine and Slurm need root. With only some of the systems or cases, the
results are printed and the docs stay as they are.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import click
import psutil
from chart import chart
from harness import BIN, forget_remote_cluster, run
from scoreboard import NAMES, Results, figures_table, number, targets_table
from systems import SIMULATED_HOSTS, SLOTS

ROOT = Path(__file__).resolve().parents[1]
PAGE, PICTURE = ROOT / "docs/performance.md", "images/peers.svg"
BEGIN, END = "<!-- `make bench` writes from here -->\n", "<!-- to here. -->\n"

SANDBOX = BIN / "gridherd", "sandbox", "--slots", SLOTS
SIMULATED = "--simulate", "--hosts", SIMULATED_HOSTS
# HyperQueue listens on every address, and its worker calls the server by the machine's name.
LOOPBACK_ONLY = (
    *("unshare", "--map-root-user", "--net", "--uts", "sh", "-ec"),
    'PATH=$PATH:/usr/sbin; ip link set lo up; hostname localhost; exec "$@"',
)
PEERS_CASES = "memory commands array separate start"


def tuned(peer: str, *options: object) -> tuple[object, ...]:
    return ROOT / "tests/peers" / peer, "--tuned", "--slots", SLOTS, *options, "--"


@dataclass(frozen=True)
class Contender:
    # As many as it runs in a few seconds.
    short_jobs: int
    # The command that wraps a fresh cluster around `measure.py`, and the cases that run in it.
    clusters: dict[tuple[object, ...], str]


# gridherd's short jobs come last, so that those of its nearest rivals follow at once.
CONTENDERS = {
    "gridherd": Contender(
        2000,
        {
            (): "personal",
            (*SANDBOX, *SIMULATED, "--"): "fill",
            (*SANDBOX, "--"): "commands million procs array separate start backlog",
        },
    ),
    "xargs": Contender(2000, {(): "array"}),
    "hyperqueue": Contender(800, {(*LOOPBACK_ONLY, "sh"): "array separate start backlog"}),
    "gridengine": Contender(32, {tuned("gridengine"): PEERS_CASES, tuned("gridengine", *SIMULATED): "fill"}),
    "slurm": Contender(160, {tuned("slurm"): PEERS_CASES}),
    "htcondor": Contender(80, {tuned("htcondor"): PEERS_CASES}),
}
CASES = sorted(
    {case for each in CONTENDERS.values() for cases in each.clusters.values() for case in cases.split()}
)


def measure(system: str, wrapper: tuple[object, ...], cases: list[str]) -> tuple[str, dict[str, float]]:
    """Return the system's version, and the figures."""
    script = Path(__file__).resolve().with_name("measure.py")
    with tempfile.TemporaryDirectory(prefix="gridherd-bench-") as directory:
        try:
            run(
                *wrapper, sys.executable, script, system, CONTENDERS[system].short_jobs, *cases, cwd=directory
            )
        except subprocess.CalledProcessError:
            raise click.ClickException(f"{system} failed in one of: {', '.join(cases)}") from None
        version, figures = json.loads(Path(directory, "figures.json").read_text())
    return version, figures


def compare(systems: list[str], chosen: list[str], rounds: int) -> tuple[dict[str, str], Results]:
    """The systems take turns in each round, as a machine's speed drifts."""
    versions: dict[str, str] = {}
    results: Results = {}
    for turn, system in enumerate(systems * rounds):
        for wrapper, listed in CONTENDERS[system].clusters.items():
            if cases := [case for case in listed.split() if case in chosen]:
                began = time.monotonic()
                versions[system], figures = measure(system, wrapper, cases)
                for name, value in figures.items():
                    results.setdefault(name, {}).setdefault(system, []).append(value)
                told = ", ".join(f"{name} {number(value)}" for name, value in figures.items())
                took = time.monotonic() - began
                click.echo(f"Round {turn // len(systems) + 1}, {system}, {took:.0f} s: {told}", err=True)
    return versions, results


def conditions(versions: dict[str, str], rounds: int) -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = cpuinfo.partition("model name")[2].partition("\n")[0].strip("\t :") or platform.machine()
    disk = run("findmnt", "--noheadings", "--output", "FSTYPE", "--target", tempfile.gettempdir()).split()[-1]
    systems = [
        f"- {NAMES[system]}: version {version}, {CONTENDERS[system].short_jobs:,} short jobs at a time"
        for system, version in versions.items()
    ]
    return "\n".join(
        [
            f"Rounds: {rounds}. Machine: {len(os.sched_getaffinity(0))} cores of {model},"
            f" {psutil.virtual_memory().total / 2**30:.0f} GiB, {disk},"
            f" Linux {platform.release().partition('-')[0]}, Python {platform.python_version()}.\n",
            *systems,
        ]
    )


def with_block(page: str, block: str) -> str:
    before, _, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise click.ClickException(f"{PAGE} lacks the lines {BEGIN.strip()} and {END.strip()}")
    return f"{before}{BEGIN}\n{block}\n\n{END}{after}"


@click.command(help=__doc__)
@click.argument("systems", nargs=-1, type=click.Choice(CONTENDERS))
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1), help="Turns of each system.")
@click.option("--case", "cases", multiple=True, type=click.Choice(CASES), help="Run only this. Repeatable.")
@click.option("--print-only", is_flag=True, help="Leave the docs alone.")
def main(systems: tuple[str, ...], rounds: int, cases: tuple[str, ...], print_only: bool) -> None:
    chosen = [system for system in CONTENDERS if system in systems or not systems]
    if os.geteuid() != 0 and {"gridengine", "slurm"}.intersection(chosen):
        raise click.UsageError("Grid Engine and Slurm need root. Name the other systems to run only those.")
    forget_remote_cluster()
    versions, results = compare(chosen, list(cases or CASES), rounds)
    if not results:
        raise click.UsageError("None of these systems runs any of these cases.")
    parts = figures_table(results), targets_table(results), conditions(versions, rounds)
    click.echo(text := "\n\n".join(filter(None, parts)))
    if not print_only and not cases and chosen == list(CONTENDERS):
        picture = f"![Bars for the main rows of the table below]({PICTURE})"
        PAGE.write_text(with_block(PAGE.read_text(), f"{picture}\n\n{text}"))
        (PAGE.parent / PICTURE).write_text(chart(results))
        click.echo(f"Rewrote {PAGE} and its chart.", err=True)


if __name__ == "__main__":
    main()
