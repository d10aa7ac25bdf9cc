"""`gridherd init`, `invite` and `join`."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import click

from gridherd.cli.common import CommandFailed, Duration, connect_to_system, json_option, only_here, print_json
from gridherd.cli.setup import daemons, installing, systemd
from gridherd.cli.setup.addresses import PORT, parse_address, with_master
from gridherd.cli.setup.master_link import await_link
from gridherd.cli.setup.spools import confirm_spool, to_server
from gridherd.client import Connection, Error, Unreachable, enrolment
from gridherd.model.membership import (
    LONGEST_INVITATION,
    NAME_PATTERN,
    NewInvitation,
    Ticket,
)
from gridherd.model.reasons import say_time
from gridherd.wire.home import SYSTEM_HOME, Home
from gridherd.wire.locks import host_name, note_of
from gridherd.wire.plan import Plan, read_plan, write_plan
from gridherd.wire.system import System, join_address, read_system, split_address

F = TypeVar("F", bound=Callable[..., None])

ACCOUNT = "gridherd"


def _machine_options(command: F) -> F:
    for option in (
        click.option(
            "--no-systemd", is_flag=True, help="Start the daemons directly, even where systemd runs."
        ),
        click.option(
            "--account", metavar="USER", help=f"The master runs as this user; `{ACCOUNT}` is made if missing."
        ),
        click.option(
            "--address",
            "addresses",
            metavar="HOST[:PORT]",
            multiple=True,
            help="Where hosts reach this master. By default, this machine's IP addresses.",
        ),
        click.option(
            "--bind",
            metavar="HOST:PORT",
            help=f"Where the master waits for hosts.  [default: 0.0.0.0:{PORT}]",
        ),
        click.option(
            "--slots", type=click.IntRange(0, 4096), help="0 makes a login host.  [default: one for each CPU]"
        ),
        click.option("--name", help="This machine's name in the cluster.  [default: its short host name]"),
    ):
        command = option(command)
    return command


@click.command()
@click.option("--spool", metavar="URL", help="Keep the state in PostgreSQL: postgresql://USER@HOST/DATABASE.")
@_machine_options
def init(
    spool: str | None,
    name: str | None,
    slots: int | None,
    bind: str | None,
    addresses: tuple[str, ...],
    account: str | None,
    no_systemd: bool,
) -> None:
    """Make a system cluster for all users, with its master on this machine, and start it."""
    home = _system_home("make")
    if found := read_system(home):
        if not found.runs_master:
            raise CommandFailed(
                f'{home.path} is already the home of "{found.name}", a host of another master'
            )
        _refuse_changes(home, found)
        _start_first_host(home, found)
        click.echo(f"The cluster in {home.path} is already made, and runs")
        return
    system = with_master(_describe(home, name, no_systemd), bind, addresses, account or ACCOUNT)
    server = to_server(spool)
    with installing.all_or_nothing(home) as undo:
        installing.lay_out(home, system)
        installing.lay_out_master(home, system.account, server, undo)
        write_plan(home, Plan([system.name], slots))
        installing.mark(home, system)
        _start_first_host(home, system)
    click.echo(f"Made a cluster in {home.path}")
    click.echo(f'Its master runs as "{system.account}", and hosts call it at {", ".join(system.addresses)}')
    click.echo("To add a machine: gridherd invite")


@click.command()
@click.option(
    "--admin", is_flag=True, help="Root on that host will be a manager. A standby master needs this."
)
@click.option(
    "--expires",
    type=Duration(LONGEST_INVITATION),
    default="1h",
    show_default=True,
    help="After how long, as in 5m.",
)
@json_option
def invite(admin: bool, expires: int, as_json: bool) -> None:
    """Print the line that adds one machine to the cluster. Run it there as root."""
    invited = installing.invite(connect_to_system("invite"), NewInvitation(expires, admin))
    line = shlex.join(["gridherd", "join", ",".join(invited.masters), invited.ticket])
    if as_json:
        print_json(
            {
                "line": line,
                "masters": invited.masters,
                "ticket": invited.ticket,
                "expires_at": say_time(invited.expires_at),
            }
        )
        return
    click.echo(line)
    if sys.stdout.isatty():
        until = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(invited.expires_at))
        click.echo(f"Run it as root on the new machine. It works once, until {until}.", err=True)


@click.command()
@click.argument("masters")
@click.argument("ticket")
@click.option("--spool", metavar="URL", help="Also run a standby master here, on the cluster's PostgreSQL.")
@_machine_options
def join(
    masters: str,
    ticket: str,
    spool: str | None,
    name: str | None,
    slots: int | None,
    bind: str | None,
    addresses: tuple[str, ...],
    account: str | None,
    no_systemd: bool,
) -> None:
    """Make this machine a host of a cluster, with the line that `gridherd invite` has printed.

    With `-` for TICKET it is read from standard input, where `ps` does not show it.
    """
    home = _system_home("join")
    known = [parse_address(each, "the line") for each in masters.split(",")]
    parsed = Ticket.parse(
        (sys.stdin.buffer.readline(1000).decode("utf-8-sig", "replace") if ticket == "-" else ticket).strip()
    )
    if parsed is None:
        raise CommandFailed("the line's last word is mistyped or cut short; copy the whole line again")
    if found := read_system(home):
        _refuse_changes(home, found)
        system = installing.enrol_again(home, found, known, parsed)
    else:
        system = _describe(home, name, no_systemd)
        if server := to_server(spool):
            system = with_master(system, bind, addresses, account or ACCOUNT)
        elif spool or bind or addresses or account:
            raise click.UsageError(
                "--bind, --address, --account and --spool are for a standby master, on PostgreSQL"
            )
        with installing.all_or_nothing(home) as undo:
            installing.lay_out(home, system)
            write_plan(home, Plan([system.name], slots))
            if server:
                # A bad line is found before the database is touched.
                enrolment.find_master(known, parsed)
                installing.lay_out_master(home, system.account, server, undo)
                _stand_by(home, system)
            installing.mark(home, system := installing.enrol(home, system, known, parsed))
    # The invitation is spent, so from here on a failure leaves what `gridherd up` can start.
    _start(home, system)
    kind = "a login host" if read_plan(home).slots == 0 else "an execution host"
    click.echo(f'Joined as "{system.name}", {kind}' + " and a standby master" * system.runs_master)


def _stand_by(home: Home, system: System) -> None:
    """On any other database it would serve, as the master of a second cluster."""
    installing.mark(home, system)
    daemons.up_system(home, system, execd=False)
    if not note_of(home.master_lock):
        raise CommandFailed("the cluster's master does not use that database; give --spool the same one")


def _start_first_host(home: Home, system: System) -> None:
    """The master's own machine joins as any other does."""
    daemons.up_system(home, system, execd=False)
    is_new = not os.path.exists(home.host_certificate)
    if is_new and (reason := note_of(home.master_lock)):
        raise CommandFailed(f"the master {reason}. To add a standby, use `gridherd join` with --spool")
    if is_new or not _is_still_member(home, system):
        # It would stand in the way to the master.
        daemons.stop_execds(home)
        invited = installing.invite(Connection(home), NewInvitation(60, is_admin=True, replaces=system.name))
        ticket = Ticket.parse(invited.ticket)
        assert ticket
        installing.enrol(home, system, system.masters, ticket)
    _start(home, system)


def _is_still_member(home: Home, system: System) -> bool:
    """Not if the spool has been restored from the backup of another machine."""
    try:
        enrolment.renew(home, system, system.masters[0])
    except Error as error:
        return isinstance(error, Unreachable)
    return True


def _start(home: Home, system: System) -> None:
    daemons.up_system(home, system)
    if trouble := await_link(home, system):
        raise CommandFailed(f"this machine has no link to the master: {trouble}")


def _system_home(verb: str) -> Home:
    only_here("this command sets up this machine")
    installing.require_root(verb)
    return Home(os.path.abspath(os.environ.get("GRIDHERD_HOME") or SYSTEM_HOME), is_system=True)


def _describe(home: Home, name: str | None, no_systemd: bool) -> System:
    if not re.match(NAME_PATTERN, name := host_name() if name is None else name):
        raise click.UsageError(
            f"--name takes up to 64 letters, digits, dots, dashes and underscores, not {name!r}"
        )
    return System(name, [], "", systemd=not no_systemd and systemd.would_manage(home))


def _refuse_changes(home: Home, system: System) -> None:
    """The same command can be given again, but one that asks for more must not seem to have worked."""
    given = click.get_current_context().params
    host, port = split_address(system.listen or ":0")
    if given["spool"]:
        confirm_spool(home, given["spool"])
    is_same = {
        "name": given["name"] in (None, system.name),
        "slots": given["slots"] in (None, read_plan(home).slots),
        "account": given["account"] in (None, system.account),
        "bind": not given["bind"]
        or parse_address(given["bind"], "--bind") in (system.listen, join_address(host, 0)),
        "address": [parse_address(each, "--address", port) for each in given["addresses"]]
        in ([], system.addresses),
        "no-systemd": not (given["no_systemd"] and system.systemd),
    }
    for option in (option for option, same in is_same.items() if not same):
        raise CommandFailed(
            f"{home.path} was set up with another --{option}, which this command does not change"
        )
