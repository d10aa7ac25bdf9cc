"""`gridherd checkpoint` and `drain`."""

import sys

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import (
    JobId,
    JobIdType,
    connect,
    json_option,
    once_through_restarts,
    print_json,
)
from gridherd.dialects.gridengine.text import one_line


@click.command()
@click.argument("id", type=JobIdType(), shell_complete=suggestions.running_jobs)
@json_option
def checkpoint(id: JobId, as_json: bool) -> None:
    """Make a checkpoint of a running job now, and wait for it. Exits with 1 if it fails."""
    client = connect()
    results = once_through_restarts(client, lambda: client.checkpoint(*id))
    if as_json:
        print_json(results)
    for result in () if as_json else results:
        if result["error"]:
            words = f"no checkpoint: {result['error']}"
        elif result["committed"]:
            words = f"checkpoint {result['checkpoints']} is committed"
        else:
            words = "its signal was sent; this interface does not say what came of it"
        task = f".{result['task']}" if id.task or len(results) > 1 else ""
        click.echo(one_line(f"Job {id.job}{task}: {words}"), err=bool(result["error"]))
    sys.exit(1 if any(result["error"] for result in results) else 0)


@click.command()
@click.argument("host", shell_complete=suggestions.hosts)
@json_option
def drain(host: str, as_json: bool) -> None:
    """Close a host, move the jobs that checkpoint or are rerunnable, and wait until they have left."""
    client = connect()
    result = once_through_restarts(client, lambda: client.drain(host))
    if as_json:
        print_json(result)
        return
    click.echo(f"{host} takes no more jobs; qmod -e '*@{host}' opens it again.")
    if result["moved"]:
        click.echo(f"Sent back to the queue: {', '.join(result['moved'])}")
    if result["staying"]:
        click.echo(
            f"Still running there, as they have neither -ckpt nor -r y: {', '.join(result['staying'])}"
        )
