"""Accepting an HTCondor cluster, from any client."""

import asyncio

from gridherd.core.admission import Submit
from gridherd.core.condor.clusters import on_reserve_id
from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.master.engine import Engine
from gridherd.master.submission import submit
from gridherd.model.condor.ads import ProcAds, TextAd
from gridherd.model.condor.host_ad import added_attributes
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.jobs import Job
from gridherd.model.settings import GLOBAL, HostSetting, Settings
from gridherd.model.spec import Identity, JobSpec, Origin


def reserve_id(engine: Engine, owner: Identity, request_key: str) -> int:
    """For `$(Cluster)`. Ask `find_submitted` first: a request that was accepted would get another number."""
    return on_reserve_id(engine.state, owner, request_key)


async def submit_cluster(
    engine: Engine, id: int, ads: ProcAds, owner: Identity, origin: Origin, request_key: str
) -> Job:
    """Complete the ads, and return the job once it is committed. Raises `Refused`."""
    spec = await asyncio.to_thread(completed_spec, ads, origin, engine.state.settings)
    return await submit(engine, Submit(spec, owner, request_key, id=id))


def completed_spec(ads: ProcAds, origin: Origin, settings: Settings) -> JobSpec:
    """Raises `Refused`."""
    return spec_of(complete(ads, platform_of(origin.host, settings)), origin)


def platform_of(host: str, settings: Settings) -> Platform:
    """A job is in the file-system domain of the host that it was submitted from."""
    written = added_attributes(settings, host if host in settings.all(HostSetting) else GLOBAL, {})
    domain = getattr(TextAd(written).get("filesystemdomain"), "constant", None)
    return Platform(ARCHITECTURE, domain if isinstance(domain, str) else host, settings.cluster.nt_domain)
