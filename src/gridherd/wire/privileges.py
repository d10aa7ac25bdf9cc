"""How a process of root's becomes a user's, for good. Nothing else in the package changes a uid.

`find_account` runs in the daemon. `become` runs in a fresh, single-threaded child, before that
child has read anything of the user's. `python_command` starts such a child.
"""

import os
import pwd
import sys

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# How a child exits that could not become its user. It has said why on its standard error.
CANNOT_BECOME = 126


class CannotBecome(Exception):
    """Its text is for the user."""


class Account:
    """A user as this machine knows them. Not a dataclass, as those are slow to import."""

    def __init__(self, name: str, uid: int, gid: int, groups: list[int], home: str, shell: str) -> None:
        self.name, self.uid, self.gid, self.groups, self.home, self.shell = (
            name,
            uid,
            gid,
            groups,
            home,
            shell,
        )

    @property
    def ids(self) -> str:
        """What `become` takes: one word, such as `1000:1000:27:1000`."""
        return ":".join(map(str, (self.uid, self.gid, *self.groups)))


def name_of_user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid{uid}"


def find_account(name: str, uid: int, gid: int) -> Account:
    """Raises `CannotBecome`. Blocks for as long as the name service does.

    `gid` is another machine's word, so it counts only if the user is in that group here.
    """
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        raise CannotBecome(f"this host has no user {name}") from None
    if entry.pw_uid != uid:
        raise CannotBecome(f"{name} has uid {entry.pw_uid} on this host, and {uid} where the job came from")
    groups = sorted(set(os.getgrouplist(name, entry.pw_gid)))
    return Account(
        name, uid, gid if gid in groups else entry.pw_gid, groups, entry.pw_dir, entry.pw_shell or "/bin/sh"
    )


def become(ids: str) -> None:
    """Raises `CannotBecome`, after which the process must only say so and exit."""
    uid, gid, *groups = map(int, ids.split(":"))
    try:
        # In this order, as each call needs the privilege that the next gives up.
        os.setgroups(groups)
        os.setresgid(gid, gid, gid)
        os.setresuid(uid, uid, uid)
    except OSError as error:
        raise CannotBecome(f"can't become uid {uid}: {error.strerror}") from None
    found = os.getresuid(), os.getresgid(), set(os.getgroups())
    if found != ((uid,) * 3, (gid,) * 3, set(groups)) or (uid and _has_capabilities()):
        raise CannotBecome(f"root's privileges outlived the change to uid {uid}")
    # Or else a later import would fail, at any time and with no useful message.
    for needed in sys.executable, os.path.dirname(os.__file__), _PACKAGE:
        if not os.access(needed, os.R_OK | os.X_OK):
            raise CannotBecome(
                f"uid {uid} can't read {os.path.realpath(needed)}; "
                "install gridherd and its Python where all users can"
            )


def become_or_exit(ids: str) -> None:
    try:
        become(ids)
    except CannotBecome as refusal:
        print(refusal, file=sys.stderr, flush=True)
        os._exit(CANNOT_BECOME)


def python_command(module: str, account: Account | None = None) -> list[str]:
    """The command that runs a module's `main`, as `account` if one is given. Arguments may follow it.

    The module sees the standard library and this package alone. Give the command a fixed environment.
    """
    return python_command_as(module, account.ids if account else "")


def python_command_as(module: str, ids: str) -> list[str]:
    drop = "from gridherd.wire.privileges import become_or_exit; become_or_exit(sys.argv.pop(1)); "
    start = f"import sys; sys.path.append(sys.argv.pop(1)); {drop if ids else ''}"
    return [
        *(sys.executable, "-IS", "-X", "utf8", "-c", f"{start}from {module} import main; main()"),
        os.path.dirname(_PACKAGE),
        *([ids] if ids else []),
    ]


def _has_capabilities() -> bool:
    """A service manager can arrange that they survive a change of uid."""
    with open("/proc/self/status", "rb") as status:
        return bool(int(status.read().partition(b"CapPrm:")[2].split(None, 1)[0], 16))
