"""Setting routes up: `up --on`, `sandbox --on`, and what `config apply` adds for them."""

import os
import time
import tomllib

from gridherd.cli.common import CommandFailed
from gridherd.cli.setup import daemons
from gridherd.client import Connection, Json
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.route_environment import remember

ENGINES = "slurm", "htcondor"
LOCAL = "local"
# An engine that is down takes its commands a while to give up on.
PATIENCE = 20.0
_FROM_FLAG = "--on"


def set_login_node(home: Home, *, is_login_node: bool) -> None:
    """Say whether this machine takes no ordinary jobs. An execd learns that when it starts."""
    if is_login_node == os.path.exists(home.routes_only):
        return
    if is_login_node:
        replace_file(home.routes_only, b"")
    else:
        os.unlink(home.routes_only)
    daemons.stop_execds(home)


def make_default(client: Connection, engine: str) -> str | None:
    """Send jobs to a route of this engine, which is added if there is none, and return its name."""
    # Imported here, so that the other subcommands do not wait for the model.
    from gridherd.dialects.toml.syntax import show_table

    routes = tomllib.loads(client.config()).get("route", {})
    fitting = [name for name, route in routes.items() if route["engine"] == engine]
    chosen = None if engine == LOCAL else max(fitting, key=lambda n: "default" in routes[n], default=engine)
    tables: dict[str, Json] = {name: {"default": False} for name in routes if "default" in routes[name]}
    if chosen in routes and chosen not in fitting:
        raise CommandFailed(f'the route "{chosen}" leads to another engine; name a new one in TOML')
    if chosen:
        tables[chosen] = {"engine": engine, "default": True}
    text = "".join(show_table(("route", name), table) for name, table in tables.items())
    apply_here(client, _FROM_FLAG, text, [chosen] if chosen else [])
    return chosen


def routes_named(text: str) -> list[str]:
    """Those that a file sets up. Any fault in it is left for the master to word."""
    from gridherd.dialects.toml.syntax import Document

    try:
        tables = Document(text, "").root.get("route", {})
        return [name for name, table in tables.items() if not table.get("remove")]
    except (ValueError, AttributeError):
        return []


def apply_here(client: Connection, path: str, text: str, routes: list[str]) -> Json:
    """Apply a file, and let these routes of it find their engines as this shell does."""
    # A system cluster's routes serve all users, so they take nothing from anyone's shell.
    if routes and not client.remote and not client.home.is_system:
        client.apply_config(path, text, dry_run=True)
        # Tasks that are in one pool must not be looked for in another.
        busy = {route["name"] for route in client.status()["routes"] if route["running"] or route["waiting"]}
        for name in set(routes) - busy:
            if remember(client.home, name, os.environ):
                daemons.stop_route(client.home, name)
    return client.apply_config(path, text)


def troubles(client: Connection, names: list[str] | None = None) -> list[str]:
    """Why these routes, or any, take no jobs, once each has heard from its engine."""
    deadline = time.monotonic() + PATIENCE
    while True:
        routes = [route for route in client.status()["routes"] if names is None or route["name"] in names]
        if all(route["checked"] for route in routes) or time.monotonic() > deadline:
            return [f"route {r['name']} takes no jobs: {r['why_closed']}" for r in routes if r["why_closed"]]
        time.sleep(0.05)
