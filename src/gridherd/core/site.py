"""The site's policy, which has the last word on each job.

Time limits and groups bind every job, and the rest only grid jobs. Admission turns the settings into the
job's `Terms`, and each edit is held to those again. Applying them twice changes nothing.
`site_ads.py` writes them into ads, `site_limits.py` keeps the time, and `dialects/site_launch.py`
starts the job.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from msgspec.structs import replace

from gridherd.core import site_ads
from gridherd.model.condor.columns import Columns
from gridherd.model.condor.host_ad import ARCHES
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.condor.procs import Universe
from gridherd.model.grid import Ruling
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route, Settings, SitePolicy
from gridherd.model.settings.site_rules import group_of, parse_limit
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.terms import NO_TERMS, Terms

# By their text, as an expression could come to any.
_ON_WORKERS = {str(kind.value) for kind in Universe if kind not in (Universe.LOCAL, Universe.SCHEDULER)}
_seconds = lru_cache(16)(parse_limit)


def admit(settings: Settings, spec: JobSpec, owner: Identity) -> JobSpec:
    """A new job, under today's policy. Raises `Refused`."""
    terms = _terms(settings.site, owner, is_grid=spec.grid is not None)
    if terms != spec.terms:
        # A copy of an older job brings that one's along.
        spec = replace(spec, terms=terms, rulings=() if spec.terms != NO_TERMS else spec.rulings)
    return uphold(settings, spec, owner)


def uphold(settings: Settings, spec: JobSpec, owner: Identity) -> JobSpec:
    """Under the job's own terms. Raises `Refused`."""
    if spec.terms == NO_TERMS:
        return spec
    spec = _in_queue(_in_group(settings.site, spec, owner))
    if spec.ads:
        if spec.terms.queue and not _ON_WORKERS.issuperset(Columns(spec.ads).texts("JobUniverse")):
            raise _refusal("queue", "a universe that may run on the gateway, as local and scheduler do")
        ads, rulings = site_ads.ruled(spec, owner)
        spec = with_rulings(replace(spec, ads=ads), rulings)
    else:
        spec = _without_ads(settings, spec)
    return with_rulings(spec, _at_launch(spec.terms))


def uphold_edits(spec: JobSpec, owner: Identity, edits: Mapping[str, str]) -> tuple[JobSpec, dict[str, str]]:
    """The job with any new rulings, and the edits of its ads as they may stand. Raises `Refused`."""
    allowed, rulings = site_ads.ruled_edits(spec, owner, edits)
    return with_rulings(spec, rulings), allowed


def with_rulings(spec: JobSpec, rulings: Iterable[Ruling]) -> JobSpec:
    fresh = [ruling for ruling in dict.fromkeys(rulings) if ruling not in spec.rulings]
    return replace(spec, rulings=(*spec.rulings, *fresh)) if fresh else spec


def _terms(site: SitePolicy, owner: Identity, *, is_grid: bool) -> Terms:
    run, wait = (_seconds(text) if text else None for text in (site.max_run_time, site.max_queue_time))
    terms = Terms(run, wait, (group_of(site, owner.user) or "") if site.groups else None)
    if is_grid:
        copied = "queue arch opsys shared_filesystem wrapper worker_software environment".split()
        terms = replace(
            terms, library_path=_library_path(site), **{key: getattr(site, key) for key in copied}
        )
    return NO_TERMS if terms == NO_TERMS else terms


def _library_path(site: SitePolicy) -> str | None:
    if not (site.arch or site.worker_software):
        return None
    root = f"{site.worker_software}/globus" if site.worker_software else "/usr/local"
    is_wide = any(mark in (site.arch or ARCHITECTURE).lower() for mark in ("64", "s390x"))
    return f"{site.environment.get('GLOBUS_LOCATION', root)}/{'lib64' if is_wide else 'lib'}"


def _in_group(site: SitePolicy, spec: JobSpec, owner: Identity) -> JobSpec:
    if (group := spec.terms.group) is None:
        return spec
    others = {name.lower() for name in site.groups.values() if name != group}
    # A group shares its usage and its shares with the project of its name.
    if spec.project and spec.project.lower() in others:
        raise Refused(Refusal.NO_ACCESS, f'project "{spec.project}", which is one of the site\'s groups')
    label = (spec.account or "").lower()
    is_claim = spec.ads or any(f"{label}.".startswith(f"{other}.") for other in others)
    account = f"{group}.{owner.user}" if group else None if is_claim else spec.account
    if account == spec.account:
        return spec
    said = (
        [] if spec.ads else [Ruling("groups", f"its account is {account or 'dropped, as it names a group'}")]
    )
    return with_rulings(replace(spec, account=account), said)


def _in_queue(spec: JobSpec) -> JobSpec:
    if (queue := spec.terms.queue) is None:
        return spec
    own = spec.request
    effects = [f"it goes to {queue}"]
    if {*own.queues, *own.soft_queues, *own.master_queues} - {queue}:
        effects.append("the queues that it named do not count")
    request = replace(own, queues=(queue,), soft_queues=(), master_queues=())
    return with_rulings(replace(spec, request=request), (Ruling("queue", effect) for effect in effects))


def _without_ads(settings: Settings, spec: JobSpec) -> JobSpec:
    terms, routes = spec.terms, settings.all(Route)
    named = [routes.get(name) for name in spec.request.queues] or [r for r in routes.values() if r.default]
    through = [route for route in named if route]
    only_routed = bool(spec.request.queues) and len(through) == len(named)
    if not (terms.shared_filesystem or (only_routed and not any(r.shared_filesystem for r in through))):
        raise _refusal(
            "shared_filesystem = false", "a qsub job, except through a route that carries its files"
        )
    if terms.opsys and terms.opsys.upper() != "LINUX":
        raise _refusal(f'opsys = "{terms.opsys}"', "a qsub job, which needs Linux")
    limits = {"max_run_time": terms.max_run_time, "max_queue_time": terms.max_queue_time}
    rulings = [Ruling(key, f"it is removed after {seconds} s") for key, seconds in limits.items() if seconds]
    if terms.arch:
        if terms.arch.lower() != ARCHITECTURE.lower() and any(r.engine is EngineKind.SLURM for r in through):
            raise _refusal(f'arch = "{terms.arch}"', "Slurm, which cannot be asked for it")
        rulings.append(Ruling("arch", f"it runs on {terms.arch}"))
    if terms.arch and not through:
        spellings = (own for own, theirs in ARCHES.items() if theirs.lower() == terms.arch.lower())
        resources = dict(spec.request.resources) | {"arch": next(spellings, f"lx-{terms.arch}")}
        spec = replace(spec, request=replace(spec.request, resources=tuple(resources.items())))
    return with_rulings(spec, rulings)


def _at_launch(terms: Terms) -> Iterator[Ruling]:
    if terms.wrapper:
        yield Ruling("wrapper", f"it runs under {' '.join(terms.wrapper)}")
    if software := terms.worker_software:
        yield Ruling("worker_software", f"it starts only where {software} is, and gets that as OSG_GRID")
    if terms.library_path:
        yield Ruling("arch", f"{terms.library_path} is added to LD_LIBRARY_PATH")
    if terms.environment:
        yield Ruling("environment", f"it gets {', '.join(terms.environment)}, unless it sets them")


def _refusal(setting: str, what: str) -> Refused:
    return Refused(Refusal.LAYOUT, f"for grid jobs, the site's {setting} rules out {what}")
