"""`gridherd usage`."""

import csv
import re
import sys
import time
from collections.abc import Iterable
from datetime import datetime

import click

from gridherd.cli.common import connect, json_option, print_json, print_table
from gridherd.client import Json

FORMATS = ("table", "csv", "json", "xml")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_COUNTS, _TIMES = ("jobs", "runs", "failed_runs"), ("wall_s", "slot_s", "cpu_s")


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"([0-9]{1,10}) ?([smhdw])", (text := text.strip()).lower()):
        return max(int(time.time()) - int(ago[1]) * _UNITS[ago[2]], 0)
    try:
        return max(int(datetime.fromisoformat(text.upper()).timestamp()), 0)
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not like 2026-03-01, 2026-03-01T08:00Z or 7d") from None


@click.command()
@click.option("--by", type=click.Choice(["user", "group", "both"], False), help="[default: both]")
@click.option("--since", metavar="TIME", callback=_moment, help="Only runs that ended then or later.")
@click.option("--until", metavar="TIME", callback=_moment, help="Only runs that ended before then.")
@click.option("--user", metavar="NAME", help="Only this user's.")
@click.option("--group", metavar="NAME", help="Only this accounting group's.")
@click.option("--format", "form", type=click.Choice(FORMATS, False), help="[default: table]")
@json_option
def usage(
    by: str | None,
    since: int | None,
    until: int | None,
    user: str | None,
    group: str | None,
    form: str | None,
    as_json: bool,
) -> None:
    """Sum up what finished jobs have used, by user and accounting group.

    TIME is a date, a time such as 2026-03-01T08:00, which is local unless it names a zone, or an age
    such as 7d. The format xml gives a JobUsageRecord for each run, and no sums.
    """
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} exclude each other")
    if by and form == "xml":
        raise click.UsageError("--by does not apply to --format xml, which has a record for each run")
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since must be before --until")
    for name in filter(None, (user, group)):
        if not name.isprintable():
            raise click.UsageError(f"{name!r} is not the name of a user or a group")
    client = connect()
    if form == "xml":
        _print_xml(client.call("usage/records", since=since, until=until, user=user, group=group))
        return
    rows = list(client.call("usage", by=by, since=since, until=until, user=user, group=group))
    keys = [key for key in ("user", "group") if by in (None, "both", key)]
    if as_json or form == "json":
        print_json(rows)
    elif form == "csv":
        columns = [*keys, *_COUNTS, *_TIMES]
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([columns, *([inert_cell(row[name]) for name in columns] for row in rows)])
    elif rows:
        _print_table(rows, keys)
    else:
        click.echo("No finished job matches.")


def inert_cell(value: object) -> object:
    """A spreadsheet takes text that begins with one of these signs for a formula, quoted or not.

    Some split at a semicolon or a tab, so what follows those begins a cell too.
    """
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@])", r"\1'", value) if isinstance(value, str) else value


def _print_table(rows: list[Json], keys: list[str]) -> None:
    total: Json = {name: sum(row[name] for row in rows) for name in _COUNTS + _TIMES}
    total |= dict.fromkeys(keys, " ") | {keys[0]: "(all)"}
    header = [*map(str.upper, keys), "JOBS", "RUNS", "FAILED", "WALL HOURS", "SLOT HOURS", "CPU HOURS"]
    lines = (
        [
            *(row[key] or "-" for key in keys),
            *map(row.get, _COUNTS),
            *(f"{row[t] / 3600:.2f}" for t in _TIMES),
        ]
        for row in [*rows, *[total] * (len(rows) > 1)]
    )
    print_table([header, *lines])


def _print_xml(records: Iterable[Json]) -> None:
    # Imported here, so that the other subcommands do not wait for the model.
    import msgspec

    from gridherd.dialects.gratia import CLOSING, OPENING, record_xml
    from gridherd.model.api.usage import UsageRecord

    write = sys.stdout.buffer.write
    write(OPENING.encode())
    for record in records:
        write(record_xml(msgspec.convert(record, UsageRecord)).encode())
    write(CLOSING.encode())
