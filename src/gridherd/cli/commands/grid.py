"""`gridherd grid`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import click
from msgspec.structs import asdict

from gridherd.cli.commands import suggestions
from gridherd.cli.common import (
    CommandFailed,
    connect,
    json_option,
    once_through_restarts,
    print_json,
)
from gridherd.client import ApiError
from gridherd.client.calls import Calls
from gridherd.client.grid import WAIT_SECONDS, GridClient
from gridherd.dialects.gridengine.text import one_line
from gridherd.model.api.grid import GridJob

T = TypeVar("T")

MOST_BYTES = 2**22
PATIENCE_SECONDS = 30
AWAITS_COMMIT = 110

_id_argument = click.argument("id", type=click.IntRange(0, 10**18 - 1), shell_complete=suggestions.jobs)
_key_option = click.option(
    "--request-key", "key", default="", help="A command with the same key makes no second job."
)


class _PatientCalls(Calls):
    """They wait for the master for as long as it takes. Each call of the gateway can be repeated."""

    def retrying(self, call: Callable[[], T], *, repeatable: bool = True) -> T:
        return once_through_restarts(self.connection, call)


def _rsl_options(command: Callable[..., None]) -> Callable[..., None]:
    with_file = click.option(
        "-f", "--file", metavar="FILE", shell_complete=suggestions.files, help="Read the RSL from FILE."
    )(command)
    return json_option(click.argument("rsl", required=False, shell_complete=suggestions.files)(with_file))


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
    with _reading(rsl, file) as text:
        translation = _calls().translate(text)
    if as_json:
        print_json(translation.job)
    else:
        click.echo(translation.description.removesuffix("\n"))


@grid.command()
@_rsl_options
@_key_option
def submit(rsl: str | None, file: str | None, as_json: bool, key: str) -> None:
    """Submit a job, and print its number. One with two_phase then needs `gridherd grid commit`."""
    with _reading(rsl, file) as text:
        job = _calls().submit(text, request_key=key)
    _warn(job)
    if job.failure_code == AWAITS_COMMIT:
        click.echo(f"{job.failure}: gridherd grid commit {job.id}", err=True)
    if as_json:
        print_json(asdict(job))
    else:
        click.echo(job.id)


@grid.command()
@_rsl_options
@_key_option
def run(rsl: str | None, file: str | None, as_json: bool, key: str) -> None:
    """Run a job, print its output, and exit with its code, or with 1 if it has FAILED."""
    with _reading(rsl, file) as text:
        calls = GridClient(_PatientCalls(connect(), PATIENCE_SECONDS))
        job = calls.submit(text, capture=True, request_key=key)
    _warn(job)
    try:
        if job.failure_code == AWAITS_COMMIT:
            calls.commit(job.id)
        job = _awaited(calls, job.id)
    except KeyboardInterrupt:
        _calls().cancel(job.id)
        raise CommandFailed(f"interrupted, so job {job.id} is cancelled") from None
    stdout, stderr = calls.output(job.id, "stdout"), calls.output(job.id, "stderr")
    if as_json:
        out, err = (b"".join(pieces).decode(errors="replace") for pieces in (stdout, stderr))
        print_json(asdict(job) | {"stdout": out, "stderr": err})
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
    _report(_calls().status(id), as_json)


@grid.command()
@_id_argument
@json_option
def commit(id: int, as_json: bool) -> None:
    """Let a job with two_phase enter the queue."""
    _report(_calls().commit(id), as_json)


@grid.command()
@_id_argument
@json_option
def cancel(id: int, as_json: bool) -> None:
    """Cancel a job. One that has ended stays as it is."""
    _report(_calls().cancel(id), as_json)


def _calls() -> GridClient:
    return GridClient(Calls(connect(), PATIENCE_SECONDS))


def _awaited(calls: GridClient, id: int) -> GridJob:
    """A hold can last for ever, so each is told of."""
    told = None
    while True:
        with suppress(TimeoutError):
            return calls.wait(id, timeout=WAIT_SECONDS)
        if (reason := calls.status(id).hold_reason) not in (None, told):
            click.echo(one_line(f"gridherd: job {id} waits to be released: {reason}"), err=True)
        told = reason


@contextmanager
def _reading(rsl: str | None, file: str | None) -> Iterator[str]:
    """The request's text. A fault in it is told with the name of its file."""
    if rsl is not None and file is not None:
        raise click.UsageError("give RSL or --file, not both")
    is_text = rsl is not None and rsl != "-" and not os.path.exists(rsl)
    path = None if is_text else file or rsl or "-"
    if rsl and is_text and set(rsl).isdisjoint("()=& "):
        raise CommandFailed(f"{rsl!r} is no file, nor is it RSL (line 1, column 1: GRAM error 48)")
    try:
        yield _text_of(os.fsencode(rsl or "") if path is None else _content_of(path))
    except (ApiError, CommandFailed) as error:
        if path in (None, "-") or (isinstance(error, ApiError) and error.field != "/rsl"):
            raise
        raise CommandFailed(f"{path}: {error}") from None


def _content_of(path: str) -> bytes:
    with click.open_file(path, "rb") as file:
        if len(content := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise CommandFailed(f"the RSL is larger than {MOST_BYTES >> 20} MiB")
    # In RSL a carriage return is an ordinary character, which no file's author means.
    return b"\n".join(content.splitlines())


def _text_of(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CommandFailed(f"line {line}: the RSL is not UTF-8") from None


def _warn(job: GridJob) -> None:
    for warning in job.warnings:
        click.echo(one_line(f"gridherd: warning: {warning}"), err=True)


def _report(job: GridJob, as_json: bool) -> None:
    if as_json:
        print_json(asdict(job))
        return
    detail = job.failure or job.hold_reason or (job.exit_code is not None and f"exit code {job.exit_code}")
    click.echo(one_line(f"{job.state} ({job.state_code})" + (f": {detail}" if detail else "")))
