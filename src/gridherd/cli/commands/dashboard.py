"""`gridherd dashboard`."""

import click

from gridherd.cli.common import connect
from gridherd.wire.sockets import bind_port


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port on 127.0.0.1. By default, any free one.",
)
@click.option("--no-open", is_flag=True, help="Only print the link, and start no browser.")
def dashboard(port: int, no_open: bool) -> None:
    """Show the cluster in a browser: its timeline, jobs, hosts and usage.

    It prints a link that signs one browser in as you, and serves until it is interrupted.
    """
    # Here, as aiohttp would slow every other command's start.
    from gridherd.dashboard.terminal import run

    with bind_port("127.0.0.1", port) as listener:
        cluster = connect()
        # A wrong address or token is best told here, and not in the browser.
        cluster.status()
        run(cluster, listener, opens_browser=not no_open)
