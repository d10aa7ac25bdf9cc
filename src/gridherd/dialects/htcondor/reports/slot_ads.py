"""Hosts as HTCondor's slots: one that is partitionable and has what is free, and one for each attempt."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from gridherd.classad import Expr, Value
from gridherd.core.condor.ads import ad_of
from gridherd.core.privacy import public_job
from gridherd.core.state import Host, State
from gridherd.dialects.htcondor.reports.cells import number_of
from gridherd.model.attempts import Attempt, Share
from gridherd.model.condor.ads import TextAd
from gridherd.model.condor.host_ad import added_attributes, host_ad
from gridherd.model.resources import GPU, MEMORY
from gridherd.scheduler.catalog import natural_order
from gridherd.scheduler.matching import added_at
from gridherd.scheduler.needs import total_of

_DIVIDED = ("Cpus", "Memory", "GPUs")
_OF_THE_JOB = ("GlobalJobId", "JobUniverse", "ImageSize", "MemoryUsage", "AccountingGroup")
_NO_BASE = TextAd({})


class ValueAd:
    """Values, over an ad that many may share. None hides an attribute of that."""

    __slots__ = ("_base", "_by_name", "_own")

    def __init__(self, own: Mapping[str, Value | None], base: TextAd = _NO_BASE) -> None:
        self._own = own
        self._by_name = {name.lower(): value for name, value in own.items()}
        self._base = base

    def get(self, name: str, /) -> Expr | Value | None:
        return self._by_name[name] if name in self._by_name else self._base.get(name)

    def names(self) -> Iterable[str]:
        return {name.lower(): name for name in (*self._base.texts, *self._own)}.values()


def hosts_up(state: State) -> list[str]:
    return sorted(
        (name for name, host in state.hosts.items() if host.boot and not (host.silent or host.facts.engine)),
        key=natural_order,
    )


def is_open(state: State, host: str) -> bool:
    scheduler, catalog = state.scheduler, state.scheduler.catalog
    return any(
        not scheduler.why_closed(catalog.instances[at].queue, host) for at in catalog.on_host.get(host, ())
    )


def slots_of(state: State, name: str, now: float) -> list[ValueAd]:
    """The partitionable one comes first."""
    host, catalog = state.hosts[name], state.scheduler.catalog
    first = [catalog.instances[at] for at in catalog.on_host.get(name, ())][:1]
    base = host_ad(
        host.facts, added_at(catalog, *first) if first else added_attributes(state.settings, name, {})
    )
    common: dict[str, Value | None] = {
        "MyCurrentTime": int(now),
        "TotalLoadAvg": host.load.average if host.load else None,
    }
    children = [ValueAd(common | own, base) for own in _dynamic(state, host, now)]
    drained = not is_open(state, name)
    own = common | {
        "Name": f"slot1@{name}",
        "State": "Drained" if drained else "Unclaimed",
        "Activity": "Retiring" if drained and children else "Idle",
        **dict.fromkeys(("EnteredCurrentState", "EnteredCurrentActivity"), int(host.joined_at)),
        "LoadAvg": common["TotalLoadAvg"],
        "NumDynamicSlots": len(children),
        "TotalSlots": len(children) + 1,
    }
    for amount in _DIVIDED:
        whole = int(number_of(ValueAd({}, base), amount.lower(), now))
        taken = tuple(int(number_of(child, amount.lower(), now)) for child in children)
        own |= {amount: max(whole - sum(taken), 0), f"TotalSlot{amount}": whole, f"Child{amount}": taken}
    return [ValueAd(own, base), *children]


def _dynamic(state: State, host: Host, now: float) -> Iterator[dict[str, Value | None]]:
    here = [
        (attempt, share)
        for id, share in host.shares.items()
        if share.slots and (attempt := state.attempt(id))
    ]
    # An attempt has a number only on its first host.
    spare = count(host.last_slot + 1)
    numbered = {
        attempt.slot if attempt.host == share.host else next(spare): (attempt, share)
        for attempt, share in here
    }
    for number, (attempt, share) in sorted(numbered.items()):
        # Anyone may read a slot's ad.
        ad, gpus = ad_of(public_job(state.jobs[attempt.id.job]), attempt.id.task), share.devices.get(GPU, ())
        yield {
            "Name": f"slot1_{number}@{share.host}",
            "SlotType": "Dynamic",
            "DynamicSlot": True,
            "PartitionableSlot": None,
            "DSlotId": number,
            "State": "Claimed",
            "Activity": _activity(attempt),
            **dict.fromkeys(
                ("EnteredCurrentState", "EnteredCurrentActivity", "JobStart"), int(attempt.started_at)
            ),
            "Cpus": share.slots,
            "Memory": _memory(attempt, share),
            "GPUs": len(gpus),
            "AssignedGPUs": ",".join(gpus) or None,
            "JobId": f"{ad.job.id}.{ad.proc_id}",
            **dict.fromkeys(("RemoteUser", "RemoteOwner"), ad.value("User", now)),
            "ClientMachine": ad.job.spec.origin.host,
            **{name: ad.value(name, now) for name in _OF_THE_JOB},
        }


def _activity(attempt: Attempt) -> str:
    if attempt.is_leaving:
        return "Vacating"
    return "Suspended" if attempt.wishes.suspended else "Busy"


def _memory(attempt: Attempt, share: Share) -> int:
    amounts = (amount for amount in attempt.grant.amounts if amount.resource == MEMORY)
    elsewhere = attempt.host != share.host
    return int(sum(total_of(amount, share.slots) - amount.per_job * elsewhere for amount in amounts)) >> 20
