"""`gridherd logs`."""

import os
import shutil
import sys
import time
from contextlib import suppress

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import (
    JobId,
    JobIdType,
    connect,
    once_through_restarts,
    only_here,
    say_state,
)
from gridherd.client import Connection, Json
from gridherd.client.outputs import why_unreadable

# Files on a network file system give no notice of a change.
POLL_SECONDS = 0.2


@click.command()
@click.argument("id", type=JobIdType(), shell_complete=suggestions.jobs)
@click.option("-f", "--follow", is_flag=True, help="Go on until the job has ended.")
def logs(id: JobId, follow: bool) -> None:
    """Print a job's output, and its errors on standard error. ID is 7, or 7.3 for one task."""
    only_here("`logs` reads files on this machine")
    client, printer = connect(), _Printer()
    while True:
        began = time.monotonic()
        # The state is read first, so that output written just before the end is not missed.
        job, attempts = once_through_restarts(client, lambda: _look(client, id))
        if refusal := why_unreadable(job, attempts):
            raise click.ClickException(refusal)
        for attempt in attempts:
            printer.print_new(attempt, with_heading=job["array"] and not id.task)
        starting = not printer.positions and any(map(_is_starting, attempts))
        if not starting and not (follow and _will_write_more(job, attempts, id.task)):
            break
        time.sleep(max(POLL_SECONDS, time.monotonic() - began))
    if not printer.positions:
        click.echo(
            f"Job {id.job} has no output files: {'; '.join(job['waits_because']) or say_state(job)}", err=True
        )


def _look(client: Connection, id: JobId) -> tuple[Json, list[Json]]:
    return client.job(*id), sorted(client.attempts(*id), key=lambda attempt: attempt["task"])


def _is_starting(attempt: Json) -> bool:
    """One that waits in a route's engine may do so for days."""
    return not (attempt["ended_at"] or attempt["stdout"]) and attempt["engine_reason"] is None


def _will_write_more(job: Json, attempts: list[Json], task: int | None) -> bool:
    if task and attempts and attempts[-1]["final"]:
        return False
    return bool(job["tasks"]["waiting"] or job["tasks"]["running"])


class _Printer:
    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self._last_task: int | None = None

    def print_new(self, attempt: Json, *, with_heading: bool) -> None:
        for path, stream in (attempt["stdout"], sys.stdout), (attempt["stderr"], sys.stderr):
            if path is None or not os.path.isfile(path):
                continue
            position = self.positions.setdefault(path, 0)
            with suppress(FileNotFoundError), open(path, "rb") as file:
                if os.fstat(file.fileno()).st_size <= position:
                    continue
                if with_heading and self._last_task != attempt["task"]:
                    click.echo(f"==> task {attempt['task']} <==", err=True)
                    self._last_task = attempt["task"]
                file.seek(position)
                shutil.copyfileobj(file, stream.buffer)
                stream.flush()
                self.positions[path] = file.tell()
