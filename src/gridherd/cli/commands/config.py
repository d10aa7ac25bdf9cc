"""`gridherd config`."""

import sys
from collections import Counter
from collections.abc import Iterator

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import CommandFailed, connect, json_option, print_json
from gridherd.cli.setup import routing
from gridherd.client import Connection, Json
from gridherd.dialects.gridengine.text import one_line

MAX_TOML_BYTES = 4 * 2**20

dry_run_option = click.option(
    "-n", "--dry-run", is_flag=True, help="Check and show the difference, but change nothing."
)

_SIGNS = {"add": "+", "change": " ", "remove": "-"}
_COLOURS = {"+": "green", "-": "red"}
_DONE = {"add": "added", "change": "changed", "remove": "removed"}


@click.group()
def config() -> None:
    """Show and change the settings as TOML."""


@config.command()
def show() -> None:
    """Print every setting."""
    # TOML is UTF-8 whatever the locale.
    click.echo(connect().config().encode(errors="backslashreplace"), nl=False)


@config.command()
@click.argument("file", shell_complete=suggestions.files)
@dry_run_option
@json_option
def apply(file: str, dry_run: bool, as_json: bool) -> None:
    """Check FILE, show the difference and apply it, all or nothing. FILE may be - for standard input.

    What the file does not name stays as it is. A table with `remove = true` is removed.
    """
    text = read_toml(file)
    report = connect().apply_config(file, text, dry_run=True) if dry_run else apply_now(connect(), file, text)
    if as_json:
        print_json(report)
        return
    print_difference(report)
    print_warnings(report)
    click.echo(summary(report))


def apply_now(client: Connection, path: str, text: str) -> Json:
    """Among the report's notes is why a route that the file names takes no jobs."""
    routes = routing.routes_named(text)
    report = routing.apply_here(client, path, text, routes)
    report["notes"] += routing.troubles(client, routes) if routes else []
    return report


def read_toml(path: str) -> str:
    try:
        with sys.stdin.buffer if path == "-" else open(path, "rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise CommandFailed(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_TOML_BYTES:
        raise CommandFailed(f"{path} is larger than {MAX_TOML_BYTES // 2**20} MiB")
    return content.decode(errors="surrogateescape")


def print_difference(report: Json) -> None:
    for change in report["changes"]:
        for line in _lines(change):
            click.secho(one_line(line), fg=_COLOURS.get(line[0]))


def print_warnings(report: Json) -> None:
    for words in (*map(say_not_honoured, report["not_honoured"]), *report["notes"]):
        click.echo(f"warning: {one_line(words)}", err=True)


def say_not_honoured(item: Json) -> str:
    return f"{item['path']}:{item['line']}: {item['reason']}"


def summary(report: Json) -> str:
    if not (counts := Counter(change["action"] for change in report["changes"])):
        return "No changes"
    words = ", ".join(f"{counts[action]} {done}" for action, done in _DONE.items() if counts[action])
    return f"Dry run, so nothing is applied: {words}" if report["dry_run"] else f"Applied: {words}"


def _lines(change: Json) -> Iterator[str]:
    # Imported here, so that the other subcommands do not wait for the model.
    from gridherd.dialects.toml.syntax import show_value

    yield f"{_SIGNS[change['action']]} [{change['table']}]"
    for key in () if change["action"] == "remove" else change["before"] | change["after"]:
        for sign, values in ("-", change["before"]), ("+", change["after"]):
            if key in values:
                yield f"{sign} {key} = {show_value(values[key])}"
