"""What Tab offers for an argument. It never starts a cluster, and offers nothing if none answers soon."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread

import click
from click.shell_completion import CompletionItem

from gridherd.cli.common import chosen_cluster
from gridherd.client import Connection, Error
from gridherd.client.transport import documents
from gridherd.dialects.gridengine.text import one_line
from gridherd.wire.exchange import ProtocolError

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem[str]]]
# Each value, with a few words on it.
Offers = dict[str, str]

PATIENCE_SECONDS = 2
LATEST_JOBS = 200


def files(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem[str]]:
    return [CompletionItem(typed, type="file")]


def directories(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem[str]]:
    return [CompletionItem(typed, type="dir")]


def _from_cluster(ask: Callable[[Connection], Offers]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem[str]]:
        offers: Offers = {}

        def fetch() -> None:
            # A message would land in the middle of the line that is being typed.
            with suppress(Error, ProtocolError, OSError):
                offers.update(ask(chosen_cluster()))

        # One limit for all that can hang: a name's lookup, a home on NFS, a frozen master.
        (thread := Thread(target=fetch, daemon=True)).start()
        thread.join(PATIENCE_SECONDS)
        return [
            CompletionItem(value, help=_printable(words))
            for value, words in offers.copy().items()
            if value.startswith(typed)
        ]

    return complete


def _printable(words: str) -> str:
    """The shell reads lines, and shows them as they are."""
    return one_line(words).encode(errors="backslashreplace").decode()


def _jobs(*states: str) -> Completer:
    def ask(cluster: Connection) -> Offers:
        search = partial(cluster.call, "search", states=",".join(states), limit=LATEST_JOBS)
        (found,) = search()
        # Only the master knows whom a token stands for.
        if any(job["owner"] != found["caller"] for job in found["jobs"]):
            (found,) = search(owner=found["caller"])
        return {str(job["id"]): f"{job['state']}: {job['name']}" for job in found["jobs"]}

    return _from_cluster(ask)


jobs = _jobs()
running_jobs = _jobs("running")
unfinished_jobs = _jobs("waiting", "held", "running", "suspended", "error")


@_from_cluster
def hosts(cluster: Connection) -> Offers:
    return {host["name"]: host["why_closed"] or "up" for host in cluster.status()["hosts"]}


@_from_cluster
def members(cluster: Connection) -> Offers:
    """Unlike `hosts`, also the machines that run no jobs."""
    # Here, as the other completions would wait for it.
    from gridherd.model.membership import MEMBERS

    with cluster.exchange("GET", MEMBERS) as response:
        return {
            member["name"]: member["why_closed"] or "up" for member in next(documents(response))["members"]
        }


@_from_cluster
def tokens(cluster: Connection) -> Offers:
    return {token["id"]: f"{token['user']} {token['label']}".strip() for token in cluster.tokens()}
