"""`gridherd --help` lists every command, and each example in any help is a valid command line."""

import pkgutil
import re
import shlex
import subprocess
import sys
from importlib import import_module
from itertools import groupby

import click
import pytest
from click.testing import CliRunner

from gridherd import cli
from gridherd.cli.catalogue import ENTRIES, TASKS
from gridherd.cli.main import gridherd
from gridherd.cli.menu import load


def family(path, command):
    yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from family(f"{path} {name}", subcommand)


COMMANDS = dict(pair for name in ENTRIES for pair in family(f"gridherd {name}", load(name)))


def help_of(path):
    result = CliRunner().invoke(gridherd, [*path.split()[1:], "--help"], terminal_width=78)
    assert result.exit_code == 0
    return result.output


def calls_in(line):
    """The arguments of each `gridherd` in a line of shell."""
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    parts = [list(part) for _, part in groupby(words, {"&&", "|", "<", ">", "<(", ")"}.__contains__)]
    return [part[1:] for part in parts if part[0] == "gridherd"]


def parse(arguments, command=gridherd, parent=None):
    """Check the arguments as a run would, and return the path of the command that they name."""
    with command.make_context(command.name, list(arguments), parent) as context:
        if not isinstance(command, click.Group):
            return context.command_path
        _, subcommand, rest = command.resolve_command(context, arguments)
        return parse(rest, subcommand, context)


def test_every_command_is_listed_under_one_task():
    modules = [import_module(module.name) for module in pkgutil.walk_packages(cli.__path__, "gridherd.cli.")]
    defined = {
        value for module in modules for value in vars(module).values() if isinstance(value, click.Command)
    }
    assert defined == {gridherd, *COMMANDS.values()}

    sections = [section.splitlines() for section in help_of("gridherd").split("\n\n")]
    listed = [row.split()[0] for heading, *rows in sections if heading[:-1] in TASKS for row in rows]
    assert listed == [load(name).name for name in ENTRIES]


@pytest.mark.parametrize("path", ["gridherd", *COMMANDS])
def test_each_help_has_valid_examples_that_fit_a_terminal(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nightly.db").touch()
    lines = help_of(path).partition("Examples:\n")[2].splitlines()
    named = [parse(call) for line in lines for call in calls_in(line) if "--help" not in call]
    assert any(name.startswith(path) for name in named)
    assert max(map(len, lines)) <= 80


def test_each_file_or_directory_is_completed():
    for path, command in COMMANDS.items():
        context = click.Context(command)
        for parameter in command.params:
            if kind := re.search("FILE|DIR", parameter.make_metavar(context)):
                offered = [item.type for item in parameter.shell_complete(context, "")]
                assert offered == [kind[0].lower()], (path, parameter.name)


def test_help_imports_no_command():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import gridherd.__main__"
    printed = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True)
    ours = {name for name in printed.splitlines()[-1].split() if name.startswith("gridherd.cli.")}
    assert ours == {f"gridherd.cli.{name}" for name in ("main", "menu", "catalogue", "shells")}
