"""`gridherd status`."""

import os
import sys

import click

from gridherd import __version__
from gridherd.cli.common import chosen_cluster, json_option, print_json, print_table
from gridherd.cli.setup.master_link import why_no_master
from gridherd.client import Json, Unreachable
from gridherd.model.quantities import say_size
from gridherd.wire.home import Home
from gridherd.wire.listening import public_address
from gridherd.wire.locks import Holder, holder_of, note_of
from gridherd.wire.plan import read_plan
from gridherd.wire.system import System, read_system


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the daemons, hosts and routes. Exits with 1 if the master does not answer; starts nothing."""
    client = chosen_cluster()
    try:
        found = client.status()
    except Unreachable:
        if client.remote:
            raise
        found = _status_from_locks(client.home)
        if (system := read_system(client.home)) and not as_json:
            sys.exit(_say_no_master(client.home, system))
    (print_json if as_json else _print_status)(found)
    sys.exit(0 if found["master"]["version"] else 1)


def _say_no_master(home: Home, system: System) -> int:
    click.echo(f"No link to a master of the cluster in {home.path}: {why_no_master(home, system)}")
    if system.runs_master and os.geteuid() == 0:
        _print_status(_status_from_locks(home))
    return 1


def _holder(lock: str) -> Holder | None:
    """Only root can open a system cluster's locks, as whoever can might also hold them."""
    return holder_of(lock) if os.access(lock, os.R_OK) else None


def _status_from_locks(home: Home) -> Json:
    master = _holder(home.master_lock)
    execds = {name: _holder(home.execd_lock(name)) for name in read_plan(home).hosts}
    url, ca_file = public_address(home)
    unknown = dict.fromkeys(("slots", "running", "memory"))
    return {
        "home": home.path,
        "master": {"pid": master and master.pid, "host": master and master.host, "version": None},
        "hosts": [
            {"name": name, "pid": execd and execd.pid, **unknown, "why_closed": "there is no master"}
            for name, execd in execds.items()
        ],
        "routes": [],
        "database": None,
        "standbys": [],
        "unfinished_jobs": None,
        "url": url,
        "ca_file": ca_file,
    }


def _up(host: Json, master: Json) -> str:
    return (
        "up" if host.get("version") in (None, master["version"]) else f"up, with gridherd {host['version']}"
    )


def _print_status(found: Json) -> None:
    master = found["master"]
    where = f"process {master['pid']} on {master['host']}"
    if not master["version"]:
        state = (
            f"does not answer here ({where})" if master["pid"] else "is not running; `gridherd up` starts it"
        )
        click.echo(f"The master of {found['home']} {note_of(Home(found['home']).master_lock) or state}")
        return
    if master["version"] != __version__:
        where += f", with gridherd {master['version']} where this command is {__version__}"
    summary = [("Home", found["home"]), ("Master", where)]
    summary += [("Standby", f"process {each['pid']} on {each['host']}") for each in found["standbys"]]
    summary += [("Spool", found["database"])] * bool(found["database"])
    summary.append(("Unfinished jobs", found["unfinished_jobs"]))
    summary += [(label, found[key]) for label, key in (("URL", "url"), ("CA file", "ca_file")) if found[key]]
    print_table(summary, header=False)
    hosts = [
        (
            h["name"],
            h["pid"] or "-",
            h["slots"],
            h["running"],
            say_size(h["memory"]),
            h["why_closed"] or _up(h, master),
        )
        for h in found["hosts"]
    ]
    routes = [
        (
            r["name"] + " (default)" * r["default"],
            r["pid"] or "-",
            f"{r['engine']} {r['version'] or ''}",
            r["waiting"],
            r["running"],
            r["why_closed"] or "up",
        )
        for r in found["routes"]
    ]
    for header, rows in (
        ("HOST PID SLOTS RUNNING MEMORY STATE", hosts),
        ("ROUTE PID ENGINE WAITING RUNNING STATE", routes),
    ):
        if rows:
            click.echo()
            print_table([header.split(), *rows])
