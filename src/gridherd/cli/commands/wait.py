"""`gridherd wait`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import (
    JobId,
    JobIdType,
    connect,
    json_option,
    once_through_restarts,
    print_json,
    say_state,
    through_restarts,
)
from gridherd.client import Connection, Json
from gridherd.dialects.gridengine.text import one_line


@click.command()
@click.argument(
    "ids",
    metavar="ID...",
    type=JobIdType(),
    shell_complete=suggestions.unfinished_jobs,
    nargs=-1,
    required=True,
)
@json_option
def wait(ids: tuple[JobId, ...], as_json: bool) -> None:
    """Wait until jobs have ended, or one has only tasks in the error state left.

    Exits with 0 if all succeeded, or else with the code of the first that did not.
    """
    if any(id.task is not None for id in ids):
        raise click.UsageError("wait takes whole jobs, not single tasks")
    client = connect()
    # An unknown job is reported before any waiting.
    numbers = [_look_at(client, id.job)["id"] for id in dict.fromkeys(ids)]
    ended: list[Json] = []
    for number in numbers:
        # The rest may depend on a job that only a person can move on.
        stuck = any(job["exit_code"] is None for job in ended)
        ended.append(job := _look_at(client, number) if stuck else _wait_for(client, number))
        if not as_json:
            click.echo(one_line(f"Job {number} ({job['name']}) {say_state(job)}"))
    if as_json:
        print_json(ended)
    sys.exit(next((job["exit_code"] or 1 for job in ended if job["exit_code"] != 0), 0))


def _look_at(client: Connection, number: int) -> Json:
    return next(through_restarts(client, lambda: client.watch(number)))


def _wait_for(client: Connection, number: int) -> Json:
    first_look = once_through_restarts(client, lambda: client.job(number))
    if first_look["state"] == "held" or (first_look["state"] == "waiting" and sys.stderr.isatty()):
        click.echo(one_line(f"Job {number} waits: {'; '.join(first_look['waits_because'])}"), err=True)
    with _progress_bar() as update:
        for job in through_restarts(client, lambda: client.watch(number)):
            update(job)
            if not job["tasks"]["waiting"] and not job["tasks"]["running"]:
                break
    return job


@contextmanager
def _progress_bar() -> Iterator[Callable[[Json], None]]:
    if not sys.stderr.isatty():
        yield lambda job: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("", visible=False)

        def update(job: Json) -> None:
            tasks = job["tasks"]
            left = tasks["waiting"] + tasks["running"] + tasks["error"]
            label = f"{job['id']} {job['name']}: {job['state']}" + f", {tasks['failed']} failed" * bool(
                tasks["failed"]
            )
            bars.update(
                bar,
                description=label,
                total=tasks["total"],
                completed=tasks["total"] - left,
                visible=True,
                refresh=True,
            )

        yield update
