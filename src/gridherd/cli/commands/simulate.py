"""`gridherd simulate`."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click
from click.core import ParameterSource

from gridherd.cli.common import CommandFailed, json_option, print_json, print_table

POLICIES = ("fifo", "easy", "responsive", "fair_share")


@click.command()
@click.argument("trace", type=click.Path(readable=False), required=False)
@click.option(
    "--policy",
    "policies",
    type=click.Choice(POLICIES, case_sensitive=False),
    multiple=True,
    help="Repeat it to compare several.  [default: easy, or all with --report]",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, readable=False, writable=True),
    metavar="FILE.html",
    help="Write a web page that compares the policies, with plots.",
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
    policies: tuple[str, ...],
    report: str | None,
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
    context = click.get_current_context()
    unfit = ("policies", "report", "slots") if faults else ("seed", "runs", "story")
    for option in context.command.params:
        if option.name in unfit and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} {'does not go with' if faults else 'needs'} --faults")
    if faults == (trace is not None):
        raise click.UsageError("give either TRACE or --faults")
    if trace is None:
        _try_faults(range(seed, seed + runs), story, as_json)
    else:
        if report is not None:
            _check_report(report, trace)
        policies = tuple(dict.fromkeys(policies)) or (POLICIES if report else ("easy",))
        _replay(trace, policies, slots, report, as_json)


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


def _check_report(report: str, trace: str) -> None:
    """Before the replays, which can take minutes."""
    if os.path.exists(report):
        if os.path.exists(trace) and os.path.samefile(report, trace):
            raise CommandFailed(f"the report would replace the trace {trace}")
    elif not report:
        raise CommandFailed("--report needs a file's name")
    elif not os.path.isdir(directory := os.path.dirname(report) or "."):
        raise CommandFailed(f"cannot write {report}: there is no directory {directory}")
    elif not os.access(directory, os.W_OK):
        raise CommandFailed(f"cannot write {report}: its directory is not writable")


def _replay(
    trace: str, policies: tuple[str, ...], slots: int | None, report: str | None, as_json: bool
) -> None:
    # Imported here, so that help and completion do not wait for NumPy.
    from gridherd.model.settings import Policy
    from gridherd.simulator.replay import replay
    from gridherd.simulator.report.page import render
    from gridherd.simulator.schedule import MEASURES, as_recorded
    from gridherd.simulator.traces import BadTrace, read_trace

    try:
        workload = read_trace(trace)
    except BadTrace as error:
        raise CommandFailed(error) from None
    slots = slots or workload.slots
    if not (jobs := [job for job in workload.jobs if job.slots <= slots]):
        raise CommandFailed(f"no job of {trace} fits {slots} slots")
    skipped = workload.skipped + len(workload.jobs) - len(jobs)
    steps, quiet = len(jobs) * len(policies), not sys.stderr.isatty()
    with click.progressbar(length=steps, file=sys.stderr, hidden=quiet, update_min_steps=steps // 200) as bar:
        schedules = [replay(jobs, slots, Policy(policy), bar.update) for policy in policies]
    figures = [schedule.figures() for schedule in schedules]

    if report:
        # What happened on a machine of another size is no reference.
        if slots == workload.slots and (recorded := as_recorded(jobs, slots)):
            schedules.append(recorded)
        try:
            Path(report).write_bytes(render(os.path.basename(trace), jobs, skipped, schedules))
        except OSError as error:
            raise CommandFailed(f"cannot write {report}: {error.strerror}") from None
    if as_json:
        print_json([asdict(each) | {"skipped": skipped} for each in figures])
        return
    click.echo(f"Jobs: {len(jobs)}, slots: {slots}" + f", records skipped: {skipped}" * bool(skipped))
    rows = [[measure.label, *(measure.say(measure.of(each)) for each in figures)] for measure in MEASURES]
    print_table([["Policy", *policies], *rows])
