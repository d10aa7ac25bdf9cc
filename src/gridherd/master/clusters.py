"""Accepting an HTCondor cluster, from any client."""

import asyncio
import os

from gridherd.core.admission import Submit
from gridherd.core.clusters import on_reserve_id
from gridherd.core.completion import complete
from gridherd.core.implied import Platform
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.master.engine import Engine
from gridherd.master.submission import submit
from gridherd.model.ads import ProcAds
from gridherd.model.jobs import Job
from gridherd.model.spec import Identity, Origin

# That of the submitter, whose commands run on the master's machine, in HTCondor's spelling.
ARCHITECTURE = {"x86_64": "X86_64", "i686": "INTEL"}.get(os.uname().machine, os.uname().machine)


def reserve_id(engine: Engine, owner: Identity, request_key: str) -> int:
    """For `$(Cluster)`. Ask `find_submitted` first: a request that was accepted would get another number."""
    return on_reserve_id(engine.state, owner, request_key)


async def submit_cluster(
    engine: Engine, id: int, ads: ProcAds, owner: Identity, origin: Origin, request_key: str
) -> Job:
    """Complete the ads, and return the job once it is committed. Raises `Refused`."""
    completed = await asyncio.to_thread(complete, ads, Platform(ARCHITECTURE, origin.host))
    return await submit(engine, Submit(spec_of(completed, origin), owner, request_key, id=id))
