"""`gridherd why`."""

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import JobId, JobIdType, connect, json_option, print_json, say_state
from gridherd.dialects.gridengine.text import one_line


@click.command()
@click.argument("id", type=JobIdType(), shell_complete=suggestions.unfinished_jobs)
@json_option
def why(id: JobId, as_json: bool) -> None:
    """Say why a job waits, in the scheduler's own amounts, and when it is expected to start."""
    job = connect().why(id.job)
    if as_json:
        print_json(job)
    elif not job["reasons"]:
        click.echo(one_line(f"Job {id.job} ({job['name']}) does not wait ({say_state(job)})"))
    else:
        click.echo(one_line(f"Job {id.job} ({job['name']}) waits:"))
        for reason in job["reasons"]:
            click.echo(one_line(f"  - {reason['text']}"))
