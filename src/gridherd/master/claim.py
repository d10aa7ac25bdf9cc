"""Making sure that a home has only one master, even if several machines share it."""

import os

import psutil

from gridherd.wire.home import Home
from gridherd.wire.locks import Lock, Locked, host_name

# Mount options of NFS and Lustre under which each machine has locks of its own.
_UNSHARED_LOCKS = {"nolock", "local_lock=all", "local_lock=posix", "localflock"}


class HomeInUse(Exception):
    pass


def claim(home: Home) -> Lock:
    try:
        lock = Lock(home.master_lock)
    except Locked as locked:
        raise HomeInUse(f"a master for {home.path} already runs {locked}") from None
    last = lock.previous
    if (
        last
        and not last.is_local
        and last.host != host_name()
        and _mount_options(home.path) & _UNSHARED_LOCKS
    ):
        raise HomeInUse(
            f"a master for {home.path} may still run on host {last.host}: that file system does not share "
            f"locks. Run `gridherd down` there or, if it is surely gone, remove {home.master_lock}"
        )
    lock.sign()
    return lock


def _mount_options(path: str) -> set[str]:
    real = os.path.realpath(path)
    mounts = [
        m
        for m in psutil.disk_partitions(all=True)
        if os.path.commonpath([real, m.mountpoint]) == m.mountpoint
    ]
    # Of several mounts on one point, the last is on top.
    return (
        set(max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).opts.split(","))
        if mounts
        else set()
    )
