"""`gridherd grid`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gridherd.cli.common import CommandFailed, connect, json_option, print_json, through_restarts
from gridherd.dialects.gridengine.text import one_line

if TYPE_CHECKING:
    from gridherd.client import Connection
    from gridherd.client.grid import GridCalls
    from gridherd.model.grid_api import GridJob

T = TypeVar("T")

MOST_BYTES = 2**22
PATIENCE_SECONDS = 30
AWAITS_COMMIT = 110

_id_argument = click.argument("id", type=click.IntRange(0, 10**18 - 1))
_key_option = click.option("--key", default="", help="A command with the same key makes no second job.")


def _rsl_options(command: Callable[..., None]) -> Callable[..., None]:
    with_file = click.option("-f", "--file", metavar="FILE", help="Read the RSL from FILE.")(command)
    return json_option(click.argument("rsl", required=False)(with_file))


@click.group()
def grid() -> None:
    """Submit and follow jobs in GRAM's RSL.

    RSL is the text, as '&(executable=/bin/date)', or a file that holds it. With none or -, it is read
    from standard input.
    """


@grid.command()
@_rsl_options
def translate(rsl: str | None, file: str | None, as_json: bool) -> None:
    """Print the submit description that the site's policy gives. Nothing is submitted."""
    text = _text_of(rsl, file)
    translation = _calls(connect()).translate(text)
    if as_json:
        print_json(translation.job)
    else:
        click.echo(translation.description.removesuffix("\n"))


@grid.command()
@_rsl_options
@_key_option
def submit(rsl: str | None, file: str | None, as_json: bool, key: str) -> None:
    """Submit a job, and print its number. One with two_phase then needs `gridherd grid commit`."""
    text = _text_of(rsl, file)
    job = _calls(connect()).submit(text, request_key=key)
    _warn(job)
    if job.failure_code == AWAITS_COMMIT:
        click.echo(f"{job.failure}: gridherd grid commit {job.id}", err=True)
    if as_json:
        print_json(_fields(job))
    else:
        click.echo(job.id)


@grid.command()
@_rsl_options
@_key_option
def run(rsl: str | None, file: str | None, as_json: bool, key: str) -> None:
    """Run a job, print its output, and exit with its code, or with 1 if it has FAILED."""
    text = _text_of(rsl, file)
    calls = _calls(connection := connect())
    job = calls.submit(text, capture=True, request_key=key)
    _warn(job)

    def patiently(call: Callable[[int], T]) -> T:
        return next(through_restarts(connection, lambda: iter([call(job.id)])))

    try:
        if job.failure_code == AWAITS_COMMIT:
            patiently(calls.commit)
        job = patiently(calls.wait)
    except KeyboardInterrupt:
        calls.cancel(job.id)
        raise CommandFailed(f"interrupted, so job {job.id} is cancelled") from None
    stdout, stderr = calls.output(job.id, "stdout"), calls.output(job.id, "stderr")
    if as_json:
        out, err = (b"".join(pieces).decode(errors="replace") for pieces in (stdout, stderr))
        print_json(_fields(job) | {"stdout": out, "stderr": err})
    else:
        for pieces, stream in (stdout, sys.stdout), (stderr, sys.stderr):
            stream.buffer.writelines(pieces)
            stream.flush()
    if job.failure:
        sys.exit(one_line(f"gridherd: job {job.id} FAILED: {job.failure}"))
    sys.exit(job.exit_code)


@grid.command()
@_id_argument
@json_option
def status(id: int, as_json: bool) -> None:
    """Print a job's state, with GRAM's numbers."""
    _report(_calls(connect()).status(id), as_json)


@grid.command()
@_id_argument
@json_option
def commit(id: int, as_json: bool) -> None:
    """Let a job with two_phase enter the queue."""
    _report(_calls(connect()).commit(id), as_json)


@grid.command()
@_id_argument
@json_option
def cancel(id: int, as_json: bool) -> None:
    """Cancel a job. One that has ended stays as it is."""
    _report(_calls(connect()).cancel(id), as_json)


def _calls(connection: Connection) -> GridCalls:
    # The typed client is slow to import, and the other subcommands do without.
    from gridherd.client.calls import Calls
    from gridherd.client.grid import GridCalls

    return GridCalls(Calls(connection, PATIENCE_SECONDS))


def _text_of(rsl: str | None, file: str | None) -> str:
    if rsl is not None and file is not None:
        raise click.UsageError("give RSL or --file, not both")
    if rsl is not None and rsl != "-" and not os.path.exists(rsl):
        if rsl.strip() and set(rsl).isdisjoint("()=&"):
            raise CommandFailed(f"{rsl!r} is neither a file nor RSL (GRAM error 48)")
        content, name = os.fsencode(rsl), "the RSL"
    else:
        with click.open_file(name := file or rsl or "-", "rb") as opened:
            content = opened.read(MOST_BYTES + 1)
        # In RSL a carriage return is an ordinary character, which no file's author means.
        content = content.replace(b"\r\n", b"\n")
    if len(content) > MOST_BYTES:
        raise CommandFailed(f"{name} is larger than {MOST_BYTES >> 20} MiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CommandFailed(f"{name} is not UTF-8, at byte {error.start + 1}") from None


def _fields(job: GridJob) -> dict[str, Any]:
    return {name: getattr(job, name) for name in job.__struct_fields__}


def _warn(job: GridJob) -> None:
    for warning in job.warnings:
        click.echo(one_line(f"gridherd: warning: {warning}"), err=True)


def _report(job: GridJob, as_json: bool) -> None:
    if as_json:
        print_json(_fields(job))
        return
    detail = job.failure or (job.exit_code is not None and f"exit code {job.exit_code}")
    click.echo(one_line(f"{job.state} ({job.state_code})" + (f": {detail}" if detail else "")))
