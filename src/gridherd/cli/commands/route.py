"""`gridherd route`."""

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import CommandFailed, JobId, JobIdType, connect, only_here

BATCHES_SHOWN = 3


@click.group()
def route() -> None:
    """Look into routes to Slurm and HTCondor."""


@route.command()
@click.argument("id", type=JobIdType(), shell_complete=suggestions.jobs)
@click.option("--all", "everything", is_flag=True, help=f"Every batch, not the last {BATCHES_SHOWN}.")
def explain(id: JobId, everything: bool) -> None:
    """Print the commands and files that were sent to the engine for a job, or would be now.

    ID is 7, or 7.3 for one task.
    """
    # Imported here, so that the other subcommands do not wait for the model.
    from gridherd.model.codec import decode
    from gridherd.model.explanation import PATH, Explanation
    from gridherd.routes.drafts import describe_draft
    from gridherd.routes.engine import Rejected
    from gridherd.routes.sent import batches_in

    only_here("`route explain` works on the master's machine")
    client, query = connect(), f"?task={id.task}" * (id.task is not None)
    # This words the error if there is no such job or task.
    client.job(*id)
    with client.exchange("GET", PATH.format(id=id.job) + query) as response:
        found = decode(response.read(), Explanation)
    batches = batches_in(found.sent, id.task)
    if not (batches or found.draft):
        raise CommandFailed(
            f"no route would take job {id.job}; `gridherd why {id.job}` says what it waits for"
            if found.unsent
            else f"no route has a record of sending job {id.job}" + f".{id.task}" * (id.task is not None)
        )
    if not everything and len(batches) > BATCHES_SHOWN:
        click.echo(f"# The last {BATCHES_SHOWN} of {len(batches)} batches. --all prints each.\n")
        batches = batches[-BATCHES_SHOWN:]
    try:
        drafts = [describe_draft(client.home, found.draft, found.unsent)] if found.draft else []
    except Rejected as refusal:
        raise CommandFailed(f"the route would refuse job {id.job}: {refusal}") from None
    click.echo("".join(batches + drafts).encode(errors="surrogateescape"), nl=False)
