"""`gridherd doctor`."""

import sys

import click

from gridherd.cli.common import chosen_cluster, json_option, print_json, print_table
from gridherd.client import Json, Unreachable


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the cluster and its site, and say what to mend. Exits with 1 on a failure; starts nothing."""
    client = chosen_cluster()
    try:
        findings: list[Json] = [finding for answer in client.call("doctor") for finding in answer["findings"]]
    except Unreachable as error:
        advice = "run `gridherd up`" + " on its host, with --listen" * bool(client.remote)
        findings = [{"check": "master", "status": "failed", "detail": str(error), "advice": advice}]
    if as_json:
        print_json(findings)
    else:
        print_table([(found["status"], found["check"], _say(found)) for found in findings], header=False)
    sys.exit(1 if any(found["status"] == "failed" for found in findings) else 0)


def _say(found: Json) -> str:
    return f"{found['detail']}. To do: {found['advice']}" if found["advice"] else str(found["detail"])
