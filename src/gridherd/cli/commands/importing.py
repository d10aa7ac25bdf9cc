"""`gridherd import`."""

import os
from collections.abc import Iterator

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.commands.config import dry_run_option, print_difference, say_not_honoured, summary
from gridherd.cli.common import CommandFailed, connect, json_option, print_json
from gridherd.dialects.gridengine.text import one_line

MAX_DUMP_FILE_BYTES = 2**20
MAX_DUMP_BYTES = 16 * 2**20
MAX_DUMP_FILES = 20_000


@click.group("import")
def import_() -> None:
    """Take over another scheduler's settings."""


@import_.command()
@click.argument("directory", metavar="DIR", shell_complete=suggestions.directories)
@click.option(
    "--dump", is_flag=True, help="First fill DIR, which must be new or empty, from the running cell."
)
@click.option("--dump-only", is_flag=True, help="Fill DIR likewise, and load nothing.")
@dry_run_option
@json_option
def gridengine(directory: str, dump: bool, dump_only: bool, dry_run: bool, as_json: bool) -> None:
    """Load the files in DIR that `qconf -s...` printed, all or nothing, and list what is not honoured."""
    # Imported here, so that the other subcommands do not wait for the model.
    from gridherd.cli.commands.cell_dump import dump_cell

    if dump_only and (dry_run or as_json):
        raise click.UsageError("--dump-only goes with neither --dry-run nor --json")
    if dump_only:
        click.echo(dump_cell(directory))
        return
    if dump:
        # A cluster that cannot start should not leave a directory in the way of the next try.
        connect()
        click.echo(dump_cell(directory), err=as_json)
    files, too_large = _read_files(directory)
    report = connect().import_gridengine(files, dry_run=dry_run)
    reason = f"not read, as it is larger than {MAX_DUMP_FILE_BYTES // 2**20} MiB"
    report["not_honoured"] += [{"path": path, "line": 1, "reason": reason} for path in too_large]
    if as_json:
        print_json(report)
        return
    if dry_run:
        print_difference(report)
    if report["not_honoured"]:
        click.secho("Not honoured:", bold=True)
    for item in report["not_honoured"]:
        click.echo(f"  {one_line(say_not_honoured(item))}")
    for words in (*report["notes"], summary(report)):
        click.echo(one_line(words))


def _read_files(directory: str) -> tuple[dict[str, str], list[str]]:
    files: dict[str, str] = {}
    too_large, total = [], 0
    try:
        for count, path in enumerate(_paths_in(directory), 1):
            if (size := os.path.getsize(path)) > MAX_DUMP_FILE_BYTES:
                too_large.append(path)
                continue
            total += size
            if total > MAX_DUMP_BYTES or count > MAX_DUMP_FILES:
                raise CommandFailed(
                    f"{directory} holds more than {MAX_DUMP_FILES} files or {MAX_DUMP_BYTES // 2**20} MiB"
                )
            with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
                files[path] = file.read()
    except OSError as error:
        raise CommandFailed(f"cannot read {error.filename}: {error.strerror}") from None
    return files, too_large


def _paths_in(directory: str) -> Iterator[str]:
    """Hidden files are those of editors and version control."""
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _paths_in(entry.path)
        elif entry.is_file() or not os.path.exists(entry.path):
            # A broken link is an error when it is read. A pipe would never end.
            yield entry.path
