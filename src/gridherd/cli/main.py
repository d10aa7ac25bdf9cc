"""The `gridherd` command."""

import io
import sys

import click

from gridherd import __version__
from gridherd.cli import (
    backups,
    cluster,
    config,
    dashboard,
    doctor,
    evaluate,
    grid,
    hosts,
    importing,
    jobs,
    logs,
    moves,
    route,
    simulate,
    status,
    system,
    tokens,
    usage,
    wait,
    why,
)
from gridherd.cli.common import CommandFailed, print_json
from gridherd.cli.processes import CannotStart
from gridherd.client import Error
from gridherd.wire.exchange import ProtocolError


@click.group(
    commands=[
        backups.backup,
        backups.restore,
        cluster.up,
        cluster.down,
        cluster.sandbox,
        config.config,
        dashboard.dashboard,
        doctor.doctor,
        evaluate.evaluate,
        grid.grid,
        hosts.host,
        importing.import_,
        jobs.jobs,
        jobs.show,
        logs.logs,
        moves.checkpoint,
        moves.drain,
        route.route,
        simulate.simulate,
        status.status,
        system.init,
        system.invite,
        system.join,
        tokens.token,
        usage.usage,
        wait.wait,
        why.why,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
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
    try:
        gridherd(prog_name="gridherd")
    except (Error, ProtocolError, CannotStart, CommandFailed, OSError) as error:
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(f"gridherd: {error}")
