"""What the subcommands of `gridherd` share."""

import json
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import click

from gridherd.cli.afar import RESTART_PATIENCE, reach
from gridherd.cli.autostart import await_master, ensure_master
from gridherd.client import Connection, Json, Unreachable
from gridherd.dialects.gridengine.text import one_line
from gridherd.wire.home import URL_VARIABLE, find_home
from gridherd.wire.remote import find_remote

T = TypeVar("T")

# A proxy accepts connections while the master is away.
RETRY_SECONDS = 0.2

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class CommandFailed(Exception):
    """The message is for the user."""


class JobId(NamedTuple):
    job: int
    task: int | None


class JobIdType(click.ParamType[JobId]):
    name = "id"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> JobId:
        # `qsub -terse` prints an array as `7.1-9:1`, and scripts hand that on whole.
        if not (
            match := re.fullmatch(r"([0-9]{1,18})(?:\.([0-9]{1,18})|\.[0-9]+-[0-9]+:[0-9]+)?", value.strip())
        ):
            self.fail(f"{value!r} is not a job's number, such as 7, or a task's, such as 7.3")
        return JobId(int(match[1]), int(match[2]) if match[2] else None)


class Duration(click.ParamType[int]):
    """In seconds."""

    name = "time"
    _UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

    def __init__(self, longest: int) -> None:
        self._longest = longest

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        found = re.fullmatch(r"([0-9]{1,10}) ?([smhd])", value.strip().lower())
        if not found or not 0 < (seconds := int(found[1]) * self._UNITS[found[2]]) <= self._longest:
            self.fail(f"{value!r} is not a time from 1s to {self._longest // 86400}d, such as 30m, 12h or 7d")
        return seconds


def chosen_cluster() -> Connection:
    return Connection(find_home(), find_remote())


def only_here(reason: str) -> None:
    if os.environ.get(URL_VARIABLE):
        raise CommandFailed(f"{reason}, and {URL_VARIABLE} is set; unset it, or work on the master's host")


def connect() -> Connection:
    if remote := (client := chosen_cluster()).remote:
        if remote.has_standbys:
            reach(remote, RESTART_PATIENCE).close()
        return client
    try:
        client.status()
    except Unreachable:
        ensure_master(client.home)
    return client


def connect_to_system(command: str) -> Connection:
    only_here(f"`{command}` works on the cluster's own machines")
    if not find_home().is_system:
        raise CommandFailed("only a system cluster has other machines; as root, `gridherd init` makes one")
    return connect()


def through_restarts(client: Connection, ask: Callable[[], Iterator[T]]) -> Iterator[T]:
    """Ask again whenever the master goes away."""
    while True:
        try:
            yield from ask()
            return
        except Unreachable:
            if not client.remote:
                await_master(client.home)
            elif client.expects_master:
                time.sleep(RETRY_SECONDS)
                reach(client.remote, math.inf).close()
            else:
                raise


def once_through_restarts(client: Connection, ask: Callable[[], T]) -> T:
    """The same for a call that has one answer."""
    return next(through_restarts(client, lambda: iter([ask()])))


def say_state(job: Json) -> str:
    state, outcome = str(job["state"]), str(job["outcome"] or "")
    return outcome if outcome.startswith(state) else f"{state}: {outcome}".removesuffix(": ")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[object]], *, header: bool = True, indent: str = "") -> None:
    """Nothing is cut or wrapped, so that whole names can be searched for."""
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for count, row in enumerate(cells):
        line = indent + "  ".join(map(str.ljust, row, widths)).rstrip()
        click.echo(click.style(line, bold=True) if header and not count else line)
