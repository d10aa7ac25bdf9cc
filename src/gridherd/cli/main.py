"""The `gridherd` command."""

import io
import sys

import click
from click.shell_completion import add_completion_class

from gridherd import __version__
from gridherd.cli.menu import Menu
from gridherd.cli.shells import SHELLS


@click.group(cls=Menu, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def gridherd() -> None:
    """Run and inspect a gridherd cluster. Jobs are submitted with qsub.

    The cluster lives in $GRIDHERD_HOME, or else in /var/lib/gridherd if `init` or `join` has been
    run, or else in ~/.local/state/gridherd.
    With $GRIDHERD_URL and $GRIDHERD_TOKEN, it is the one at that address.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Paths and arguments need not be UTF-8.
        sys.stdout.reconfigure(errors="backslashreplace")
    for shell in SHELLS.values():
        add_completion_class(shell)
    try:
        gridherd(prog_name="gridherd")
    except Exception as error:
        # Imported only now, as help and completion would wait for them.
        from gridherd.cli.common import CommandFailed, print_json
        from gridherd.cli.setup.processes import CannotStart
        from gridherd.client import Error
        from gridherd.wire.exchange import ProtocolError

        if not isinstance(error, Error | ProtocolError | CannotStart | CommandFailed | OSError):
            raise
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(f"gridherd: {error}")
