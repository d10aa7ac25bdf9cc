"""Each user's share of the spool. What is used is read from the disk, so a restart loses nothing."""

import asyncio

from gridherd.master.deputies.couriers import couriers_problems, size_on
from gridherd.master.engine import Engine
from gridherd.model.api.problems import Problem
from gridherd.model.quantities import parse_size, say_size
from gridherd.model.spec import Identity


async def _measure(engine: Engine, owner: Identity) -> None:
    """Bring the sizes of a user's stores up to date."""
    stores = engine.stores
    await stores.know_of(owner)
    for id in [id for id in stores.changed if _is_of(engine, id, owner)]:
        stores.changed.discard(id)
        try:
            size = await _bytes_in(engine, owner, stores.paths_of(id))
        except (asyncio.CancelledError, OSError):
            stores.changed.add(id)
            raise
        if id in stores.sizes:
            stores.sizes[id] = size


async def check(engine: Engine, owner: Identity, wanted: int) -> None:
    """Raises `Problem` unless the user has room for so many more bytes."""
    with couriers_problems():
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


async def _bytes_in(engine: Engine, owner: Identity, directories: list[str]) -> int:
    async with engine.courier.sent_on(engine.deputies.at_master(owner), {"measure": directories}) as (
        reader,
        _,
    ):
        return await size_on(reader) or 0
