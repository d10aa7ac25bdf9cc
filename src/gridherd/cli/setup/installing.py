"""Laying out a system cluster's home, and making it a member. All of this runs as root.

The home itself is root's. The master's account owns one directory in it, where root never goes.
"""

import fcntl
import os
import pwd
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import gridherd
from gridherd.cli.common import CommandFailed
from gridherd.cli.setup import daemons, processes, systemd
from gridherd.client import Connection, Error, Unreachable, credentials, enrolment
from gridherd.model.codec import decode, encode
from gridherd.model.membership import INVITATIONS, CertificateRequest, Invited, NewInvitation, Ticket
from gridherd.spool.location import Server, write_location
from gridherd.wire.files import remove_tree, sync_file
from gridherd.wire.home import Home
from gridherd.wire.system import System, write_system
from gridherd.wire.versions import PROTOCOL

_UNFINISHED = "unfinished"
# The master may have taken this home's key, and spent the invitation on it.
_UNANSWERED = "unanswered"


def require_root(command: str) -> None:
    if os.geteuid() != 0:
        raise CommandFailed(f"only root can {command} a system cluster")


@contextmanager
def all_or_nothing(home: Home) -> Iterator[ExitStack]:
    """Make the home. If the block fails, the home goes, and what the block has put on the stack is undone."""
    _check_place(home)
    is_new = not os.path.exists(home.path)
    os.umask(0o022)
    os.makedirs(home.path, exist_ok=True)
    with _alone_in(home), ExitStack() as undo:
        found = os.listdir(home.path)
        if found and (_UNFINISHED not in found or os.path.exists(home.system)):
            raise CommandFailed(
                f"{home.path} is not empty; empty it, or set GRIDHERD_HOME to another directory"
            )
        _clear(home, is_new=False)
        undo.callback(_clear, home, is_new=is_new)
        # It lets the next try clear up after one that was killed.
        Path(home.path, _UNFINISHED).touch()
        os.chmod(home.path, 0o755)
        yield undo
        undo.pop_all()


@contextmanager
def _alone_in(home: Home) -> Iterator[None]:
    directory = os.open(home.path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandFailed(f"another command is setting up {home.path}") from None
        yield
    finally:
        os.close(directory)


def lay_out(home: Home, system: System) -> None:
    for directory in home.hosts, home.host(system.name):
        os.makedirs(directory, exist_ok=True)
        os.chmod(directory, 0o711)
    if not os.path.exists(home.host_key):
        credentials.make_key(home)


def lay_out_master(home: Home, account: str, server: Server | None, undo: ExitStack) -> None:
    owner = _find_or_make_account(account, undo)
    _check_can_run(owner)
    os.mkdir(home.private, 0o711)
    Path(home.master_lock).touch(0o600)
    given = [home.private, home.master_lock]
    if server:
        write_location(home, server)
        sync_file(home.spool_location)
        given.append(home.spool_location)
    # The directory last, so that its new owner cannot put a link in the way.
    for path in reversed(given):
        os.chown(path, owner.pw_uid, owner.pw_gid)


def mark(home: Home, system: System) -> None:
    write_system(home, system)
    sync_file(home.system)
    Path(home.path, _UNFINISHED).unlink(missing_ok=True)


def invite(client: Connection, wanted: NewInvitation) -> Invited:
    with client.exchange("POST", INVITATIONS, encode(wanted).encode()) as response:
        return decode(response.read(), Invited)


def enrol(home: Home, system: System, addresses: Sequence[str], ticket: Ticket) -> System:
    """Spend the invitation. Asking again with the same key does no harm."""
    address, master = enrolment.find_master(addresses, ticket)
    if master.protocol < PROTOCOL:
        raise CommandFailed(
            f"this is gridherd {gridherd.__version__} and the master is {master.version}; "
            "upgrade the master first"
        )
    request = CertificateRequest(
        system.name, credentials.signing_request(home), ticket.secret.hex(), tuple(system.addresses)
    )
    was_unanswered = (note := Path(home.path, _UNANSWERED)).exists()
    note.touch()
    try:
        certified = enrolment.ask_for_certificate(address, master.authority, request)
    except Unreachable as error:
        raise CommandFailed(f"{error}; give the same command again") from None
    except Error:
        if not was_unanswered:
            note.unlink()
        raise
    credentials.keep(home, certified)
    note.unlink()
    masters = list(dict.fromkeys((*system.masters[: system.runs_master], address, *certified.masters)))
    return replace(system, masters=masters)


def enrol_again(home: Home, system: System, addresses: Sequence[str], ticket: Ticket) -> System:
    """For the same line a second time, or a new one after the host was removed."""
    if os.path.exists(home.trusted) and not credentials.trusted_digest(home).startswith(ticket.pin):
        raise CommandFailed(
            f"{home.path} belongs to another cluster. "
            "To leave that, run `gridherd down` and remove the directory"
        )
    mark(home, joined := enrol(home, system, addresses, ticket))
    return joined


def _check_place(home: Home) -> None:
    if os.pathsep in home.path or "\n" in home.path:
        raise CommandFailed(
            f"{home.path!r} holds a colon or a line break, so it could not be on a job's PATH"
        )
    real = Path(home.path).resolve()
    for directory in filter(Path.exists, dict.fromkeys((real, *real.parents, *Path(home.path).parents))):
        found = directory.stat()
        # In a sticky directory, nobody can move what is root's.
        is_guarded = directory != real and found.st_mode & stat.S_ISVTX
        if found.st_uid != 0 or (found.st_mode & 0o022 and not is_guarded):
            raise CommandFailed(
                f"{directory} can be changed by others than root, so it cannot hold the cluster"
            )
        if directory != real and not found.st_mode & 0o001:
            raise CommandFailed(f"users cannot enter {directory}, so they could not reach the cluster")


def _clear(home: Home, *, is_new: bool) -> None:
    if (marked := Home(home.path)).is_system:
        daemons.down(marked)
        systemd.uninstall(marked)
    kept: set[Path] = set()
    if (note := Path(home.path, _UNANSWERED)).exists():
        (unfinished := Path(home.path, _UNFINISHED)).touch()
        kept = {note, unfinished, Path(home.host_key)}
    for path in [home.path] if is_new and not kept else set(Path(home.path).iterdir()) - kept:
        remove_tree(str(path))


def _find_or_make_account(name: str, undo: ExitStack) -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        pass
    if not (useradd := shutil.which("useradd", path="/usr/sbin:/sbin:/usr/bin")):
        raise CommandFailed(
            f'there is no account "{name}", and no useradd; make it, or give another --account'
        )
    options = [
        "--system",
        "--user-group",
        "--no-create-home",
        "--home-dir",
        "/nonexistent",
        "--shell",
        "/bin/false",
    ]
    if (
        done := subprocess.run([useradd, *options, "--", name], capture_output=True, text=True, check=False)
    ).returncode:
        raise CommandFailed(f'cannot make the account "{name}": {done.stderr.strip()}')
    undo.callback(subprocess.run, [useradd.removesuffix("add") + "del", "--", name], capture_output=True)
    return pwd.getpwnam(name)


def _check_can_run(owner: pwd.struct_passwd) -> None:
    try:
        subprocess.run(
            [sys.executable, "-P", "-c", "import gridherd"],
            env=processes.daemon_environment(os.environ),
            cwd="/",
            capture_output=True,
            check=True,
            **processes.as_account(owner.pw_name),
        )
    except (OSError, subprocess.CalledProcessError):
        raise CommandFailed(
            f'the account "{owner.pw_name}" cannot run {os.path.realpath(sys.executable)} or read '
            f"{os.path.dirname(gridherd.__file__)}; install both where all users can, such as in /opt"
        ) from None
