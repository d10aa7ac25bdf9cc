"""`gridherd simulate`."""

import sys
from dataclasses import asdict

import click
from click.core import ParameterSource

from gridherd.cli.common import CommandFailed, json_option, print_json, print_table

POLICIES = ("fifo", "easy", "responsive", "fair_share")


@click.command()
@click.argument("trace", required=False)
@click.option(
    "--policy", type=click.Choice(POLICIES, case_sensitive=False), default="easy", show_default=True
)
@click.option(
    "--slots", type=click.IntRange(1, 9_999_999), help="The machine's size, if not the trace's own."
)
@click.option("--faults", is_flag=True, help="Put a simulated cluster through faults, in place of a trace.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The first run's seed.")
@click.option(
    "--runs", type=click.IntRange(1), default=1, show_default=True, help="Each takes the next seed."
)
@click.option("--story", is_flag=True, help="Tell what happened, also if every promise was kept.")
@json_option
def simulate(
    trace: str | None,
    policy: str,
    slots: int | None,
    faults: bool,
    seed: int,
    runs: int,
    story: bool,
    as_json: bool,
) -> None:
    """Replay a workload through the scheduler, or test a cluster's promises under faults.

    TRACE is an SWF file or a Grid Engine accounting file, perhaps gzipped.

    With --faults, the exit code is 1 if a promise is broken. The same seed gives the same run.
    """
    source = click.get_current_context().get_parameter_source
    for name in ("policy", "slots") if faults else ("seed", "runs", "story"):
        if source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} {'does not go with' if faults else 'needs'} --faults")
    if faults == (trace is not None):
        raise click.UsageError("give either TRACE or --faults")
    if trace is None:
        _try_faults(range(seed, seed + runs), story, as_json)
    else:
        _replay(trace, policy, slots, as_json)


def _try_faults(seeds: range, tells_story: bool, as_json: bool) -> None:
    from gridherd.simulator.faults.trial import run_trial

    totals, story = dict.fromkeys(("runs", "steps", "jobs", "attempts"), 0), list[str]()
    with click.progressbar(seeds, file=sys.stderr, hidden=len(seeds) < 20 or not sys.stderr.isatty()) as bar:
        for verdict in map(run_trial, bar):
            counts = 1, verdict.steps, verdict.jobs, verdict.attempts
            totals = {name: total + more for (name, total), more in zip(totals.items(), counts, strict=True)}
            if tells_story or verdict.violation:
                story += f"Seed {verdict.seed}", *verdict.story
            if verdict.violation:
                break
    if as_json:
        print_json(totals | {"last_seed": verdict.seed, "violation": verdict.violation, "story": story})
    elif story:
        click.echo("\n".join(story))
    if verdict.violation:
        again = f"`gridherd simulate --faults --seed {verdict.seed}` repeats it"
        click.echo(f"gridherd: seed {verdict.seed}: {verdict.violation}\n{again}", err=True)
        sys.exit(1)
    if not as_json:
        click.echo(
            "Every promise was kept: " + ", ".join(f"{name} {total:,}" for name, total in totals.items())
        )


def _replay(trace: str, policy: str, slots: int | None, as_json: bool) -> None:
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
