"""Each user's share of the spool. What is used is read from the disk, so a restart loses nothing."""

import asyncio
import os
from contextlib import suppress

from gridherd.master.engine import Engine
from gridherd.model.problems import Problem
from gridherd.model.quantities import parse_size, say_size
from gridherd.model.spec import Identity

# No file counts for less, or empty ones could use up the inodes.
BLOCK = 4096


def cost_of(size: int) -> int:
    return max(size, BLOCK)


async def _measure(engine: Engine, owner: Identity) -> None:
    """Bring the sizes of a user's stores up to date."""
    stores = engine.stores
    for id in [id for id in stores.changed if _is_of(engine, id, owner)]:
        stores.changed.discard(id)
        try:
            size = await asyncio.to_thread(_bytes_in, stores.paths_of(id))
        except asyncio.CancelledError:
            stores.changed.add(id)
            raise
        if id in stores.sizes:
            stores.sizes[id] = size


async def check(engine: Engine, owner: Identity, wanted: int) -> None:
    """Raises `Problem` unless the user has room for so many more bytes."""
    await _measure(engine, owner)
    reserved = engine.stores.reserved[owner.uid]
    quota = parse_size(engine.state.settings.cluster.spool_quota)
    used = reserved + sum(size for id, size in engine.stores.sizes.items() if _is_of(engine, id, owner))
    if used + wanted > quota:
        detail = (
            f"{owner.user} has {say_size(used)} of uploads and spooled files, and {say_size(wanted)} more "
            f"would pass the cluster's spool_quota of {say_size(quota)}"
        )
        raise Problem(507, "over_quota", detail)


def _is_of(engine: Engine, id: int, owner: Identity) -> bool:
    return (job := engine.state.queued(id)) is not None and job.owner.uid == owner.uid


def _bytes_in(directories: list[str]) -> int:
    """A file that several procs share counts once."""
    sizes, total = {}, BLOCK * len(directories)
    while directories:
        # A proc may leave meanwhile.
        with suppress(OSError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                found = entry.stat(follow_symlinks=False)
                sizes[found.st_ino] = cost_of(found.st_size)
                if entry.is_dir(follow_symlinks=False):
                    directories.append(entry.path)
    return total + sum(sizes.values())
