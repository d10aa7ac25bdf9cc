"""`gridherd simulate`."""

import sys
from dataclasses import asdict

import click

from gridherd.cli.common import CommandFailed, json_option, print_json, print_table

POLICIES = ("fifo", "easy", "responsive", "fair_share")


@click.command()
@click.argument("trace")
@click.option(
    "--policy", type=click.Choice(POLICIES, case_sensitive=False), default="easy", show_default=True
)
@click.option(
    "--slots", type=click.IntRange(1, 9_999_999), help="The machine's size, if not the trace's own."
)
@json_option
def simulate(trace: str, policy: str, slots: int | None, as_json: bool) -> None:
    """Replay a workload through the scheduler.

    TRACE is an SWF file or a Grid Engine accounting file, perhaps gzipped.
    """
    # Imported here, so that the other subcommands do not wait for NumPy.
    from gridherd.model.quantities import say_duration
    from gridherd.model.settings import Policy
    from gridherd.simulator.replay import replay
    from gridherd.simulator.traces import BadTrace, read_trace

    try:
        workload = read_trace(trace)
    except BadTrace as error:
        raise CommandFailed(error) from None
    slots = slots or workload.slots
    if not (jobs := [job for job in workload.jobs if job.slots <= slots]):
        raise CommandFailed(f"no job of {trace} fits {slots} slots")
    skipped = workload.skipped + len(workload.jobs) - len(jobs)
    quiet = not sys.stderr.isatty()
    with click.progressbar(
        length=len(jobs), file=sys.stderr, hidden=quiet, update_min_steps=len(jobs) // 200
    ) as bar:
        figures = replay(jobs, slots, Policy(policy), bar.update)
    if as_json:
        print_json(asdict(figures) | {"skipped": skipped})
        return
    rows = [
        ("Policy", policy),
        ("Jobs", f"{figures.jobs} on {slots} slots" + f" ({skipped} records skipped)" * bool(skipped)),
        ("Mean wait", say_duration(figures.mean_wait_s)),
        ("Longest wait", say_duration(figures.max_wait_s)),
        ("Mean bounded slowdown", f"{figures.mean_bounded_slowdown:.2f}"),
        ("Utilisation", f"{figures.utilisation:.1%}"),
    ]
    print_table(rows, header=False)
