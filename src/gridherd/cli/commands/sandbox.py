"""`gridherd sandbox`: a throw-away cluster around one command.

The process that the user started only waits. Its child, the keeper, is a subreaper: every daemon,
shepherd and job stays below it, and it ends them all when the command is done or its parent dies.
"""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace

import click
from click.core import ParameterSource

from gridherd.cli.commands import suggestions
from gridherd.cli.commands.config import apply_now, print_warnings, read_toml
from gridherd.cli.common import CommandFailed
from gridherd.cli.setup import routing
from gridherd.cli.setup.daemons import up
from gridherd.cli.setup.processes import CannotStart
from gridherd.cli.setup.sge_root import ARCH
from gridherd.client import ApiError, Connection, Unreachable
from gridherd.dialects.gridengine import root
from gridherd.shepherd import processes
from gridherd.wire.files import remove_tree
from gridherd.wire.home import CA_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE, Home, find_home
from gridherd.wire.listening import Listening
from gridherd.wire.plan import Plan, write_plan
from gridherd.wire.route_environment import known_routes

# Each is a process of some 40 MB.
MOST_REAL_HOSTS = 64
MEMORY_PER_SLOT = 2 * 2**30
SANDBOX_FAILED, CANNOT_RUN, NOT_FOUND = 125, 126, 127

_PR_SET_PDEATHSIG = 1
_PARENT_DIED = signal.SIGUSR1
_PASSED_ON = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT}
_AWAITED = {signal.SIGCHLD, _PARENT_DIED, *_PASSED_ON}


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--hosts", type=click.IntRange(1, 5000), default=1, show_default=True, help="Hosts node1, node2..."
)
@click.option(
    "--slots", type=click.IntRange(1, 4096), default=4, show_default=True, help="Slots on each host."
)
@click.option(
    "--simulate", is_flag=True, help="Run nothing: a job lasts as many seconds as its first argument."
)
@click.option(
    "--on",
    "engine",
    type=click.Choice(routing.ENGINES, case_sensitive=False),
    help="Hand jobs to this engine, and run only DAGs here.",
)
@click.option(
    "--config",
    metavar="FILE",
    shell_complete=suggestions.files,
    help="Start with these settings, as `config apply` takes them.",
)
@click.option(
    "--listen", is_flag=True, help="Serve plain HTTP on a free loopback port; `status` gives the URL."
)
@click.argument("command", nargs=-1, required=True, shell_complete=suggestions.files)
def sandbox(
    hosts: int,
    slots: int,
    simulate: bool,
    engine: str | None,
    config: str | None,
    listen: bool,
    command: tuple[str, ...],
) -> None:
    """Run COMMAND against a throw-away cluster, and exit with its code."""
    if hosts > MOST_REAL_HOSTS and not simulate:
        raise click.UsageError(f"more than {MOST_REAL_HOSTS} hosts need --simulate")
    source = click.get_current_context().get_parameter_source
    if engine and any(source(name) is not ParameterSource.DEFAULT for name in ("hosts", "slots", "simulate")):
        raise click.UsageError(
            "with --on there are no hosts, so --hosts, --slots and --simulate do not apply"
        )
    names = ["login"] if engine else [f"node{number + 1}" for number in range(hosts)]
    plan = Plan(names, slots, slots * MEMORY_PER_SLOT, simulated=simulate)
    sys.exit(
        _run_in_sandbox(
            plan, Listening("127.0.0.1", 0, plain=True) if listen else None, config, engine, command
        )
    )


def _run_in_sandbox(
    plan: Plan,
    listening: Listening | None,
    config_path: str | None,
    engine: str | None,
    command: tuple[str, ...],
) -> int:
    try:
        config = None if config_path is None else (config_path, read_toml(config_path))
    except CommandFailed as error:
        return _fail(error)
    # Blocked and taken one by one, so that none can cut the clean-up short.
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    parent = os.getpid()
    if keeper := os.fork():
        return _wait_for(keeper)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, _PARENT_DIED, 0, 0, 0)
    return _keep(plan, listening, config, engine, command) if os.getppid() == parent else SANDBOX_FAILED


def _keep(
    plan: Plan,
    listening: Listening | None,
    config: tuple[str, str] | None,
    engine: str | None,
    command: tuple[str, ...],
) -> int:
    """`config` is the path and text of a file of settings."""
    processes.become_subreaper()
    for name in URL_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE:
        os.environ.pop(name, None)
    # An engine's workers do not see this machine's /tmp, but most likely the user's own files.
    beside = (
        os.path.dirname(find_home().path) if engine or (config and routing.routes_named(config[1])) else None
    )
    try:
        if beside:
            os.makedirs(beside, 0o700, exist_ok=True)
        home = Home(os.path.abspath(tempfile.mkdtemp(prefix="gridherd-sandbox-", dir=beside)))
    except OSError as error:
        return _fail(error)
    # Short, and not in the home: jobs make sockets under $TMPDIR, whose paths may have only 107 bytes.
    tmp = os.path.abspath(tempfile.mkdtemp(prefix="gh"))
    try:
        write_plan(home, replace(plan, tmp=tmp))
        routing.set_login_node(home, is_login_node=engine is not None)
        up(home, listening)
        if config:
            print_warnings(apply_now(Connection(home), *config))
        if engine and (route := routing.make_default(Connection(home), engine)):
            for trouble in routing.troubles(Connection(home), [route]):
                raise CommandFailed(trouble)
        return _run(command, home)
    except (ApiError, CannotStart, CommandFailed, Unreachable) as error:
        return _fail(error)
    finally:
        if known_routes(home):
            _empty_engines(home)
        processes.end_descendants()
        remove_tree(tmp)
        remove_tree(home.path)


def _empty_engines(home: Home) -> None:
    """Jobs that an engine has are no descendants, and would outlive the sandbox."""
    client, deadline = Connection(home), time.monotonic() + routing.PATIENCE
    with suppress(ApiError, CannotStart, Unreachable):
        up(home)
        qdel = f"{root.commands_directory(home, ARCH)}/qdel"
        subprocess.run(
            [qdel, "-u", "*"], env=os.environ | root.variables(home, ARCH), capture_output=True, check=False
        )
        while left := [route for route in client.status()["routes"] if route["running"] or route["waiting"]]:
            if time.monotonic() > deadline:
                engines = ", ".join(route["engine"] for route in left)
                print(f"gridherd sandbox: some of its jobs may be left in {engines}", file=sys.stderr)
                return
            time.sleep(0.05)


def _fail(error: Exception) -> int:
    print(f"gridherd sandbox: {error}", file=sys.stderr)
    return SANDBOX_FAILED


def _run(command: tuple[str, ...], home: Home) -> int:
    os.environ.update(root.variables(home, ARCH))
    os.environ["PATH"] = os.pathsep.join([root.commands_directory(home, ARCH), *os.get_exec_path()])
    try:
        ignored_by_python = signal.SIGPIPE, signal.SIGXFSZ
        return _wait_for(
            os.posix_spawnp(command[0], command, os.environ, setsigmask=(), setsigdef=ignored_by_python)
        )
    except (OSError, ValueError) as error:
        print(
            f"gridherd sandbox: cannot run {command[0]}: {getattr(error, 'strerror', error)}", file=sys.stderr
        )
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN


def _wait_for(child: int) -> int:
    """Pass signals on, reap all that ends, and return the child's exit code as a shell would."""
    while True:
        received = signal.sigwaitinfo(_AWAITED)
        if received.si_signo == _PARENT_DIED:
            os.kill(child, signal.SIGKILL)
        # What a terminal sends has no sender, and has reached the whole process group already.
        elif received.si_signo in _PASSED_ON and received.si_pid:
            os.kill(child, received.si_signo)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    code = os.waitstatus_to_exitcode(ended[1])
                    return code if code >= 0 else 128 - code
