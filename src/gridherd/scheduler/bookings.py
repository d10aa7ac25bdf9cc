"""What running attempts hold, and turning a layout into a grant."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from gridherd.model.attempts import Amount, Grant, Parallel, Share
from gridherd.model.checkpoints import COMMAND_INTERFACES, PERIODIC, Checkpointing
from gridherd.model.jobs import Submission
from gridherd.model.quantities import parse_duration
from gridherd.model.resources import GPU
from gridherd.model.settings import CheckpointEnvironment, ParallelEnvironment, QueueValues, Settings
from gridherd.model.spec import JobSpec
from gridherd.scheduler.catalog import Catalog, Instance
from gridherd.scheduler.demand import Demand
from gridherd.scheduler.fit import Layout
from gridherd.scheduler.needs import charges_of, needs_of, routed_needs, total_of
from gridherd.scheduler.quotas import Claimant
from gridherd.scheduler.shape import start_margin
from gridherd.scheduler.timeline import Charges, Span


@dataclass(eq=False, slots=True)
class Booking:
    job: Submission
    grant: Grant
    started_at: float
    end: float = math.inf
    charges: Charges = field(default_factory=dict)
    span: Span = field(default_factory=list)
    devices: list[tuple[str, str, str]] = field(default_factory=list)
    # The number of the lot that it was made for.
    lot: int = 0
    # In its route's engine.
    waits: bool = False


class Bookings:
    """The bookings on one catalog's timeline."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.by_job: dict[int, dict[Booking, None]] = {}
        # Those without a time limit, oldest first.
        self.endless: dict[Booking, None] = {}
        # By place, resource and name. A name that is offered twice can be taken twice.
        self._devices_taken: Counter[tuple[str, str, str]] = Counter()

    def __iter__(self) -> Iterator[Booking]:
        return (booking for bookings in self.by_job.values() for booking in bookings)

    @cached_property
    def _start_margin(self) -> float:
        return start_margin(self._catalog.settings)

    def move_to(self, catalog: Catalog) -> None:
        """It must have the same timeline."""
        self._catalog = catalog

    def start(self, job: Submission, layout: Layout, now: float) -> Booking:
        booking = Booking(job, self.grant(job, layout, now), now, now + layout.way.duration, layout.charges)
        booking.waits = layout.way.routed is not None
        self._enter(booking)
        return booking

    def resume(self, booking: Booking) -> None:
        """Enter one that was made before this catalog was."""
        catalog, grant, limits = self._catalog, booking.grant, booking.grant.limits
        pe = grant.parallel.name if grant.parallel else None
        claimant = Claimant(booking.job.owner, grant.project, pe, grant.reservation)
        parts = [(catalog.index[share.queue, share.host], share.slots) for share in grant.shares]
        find = routed_needs if grant.routing else needs_of
        needs = catalog.remember(
            (find, claimant, grant.amounts), lambda: find(catalog, claimant, grant.amounts)
        )
        booking.charges = charges_of(needs, parts)
        hard = (limits.hard_time or math.inf) + (limits.grace if booking.job.spec.warn_before_kill else 0)
        duration = min(hard, (limits.soft_time or math.inf) + limits.grace) + self._start_margin
        booking.end = math.inf if grant.routing else booking.started_at + duration
        self._enter(booking)

    def release(self, booking: Booking) -> None:
        self._catalog.timeline.remove(booking.span)
        self._devices_taken.subtract(booking.devices)
        self.endless.pop(booking, None)
        del self.by_job[booking.job.id][booking]
        if not self.by_job[booking.job.id]:
            del self.by_job[booking.job.id]

    def _enter(self, booking: Booking) -> None:
        catalog = self._catalog
        booking.span = catalog.timeline.add(booking.charges, booking.end)
        booking.devices = [
            (found[0], resource, name)
            for share in booking.grant.shares
            for resource, names in share.devices.items()
            if (found := catalog.devices(catalog.instances[catalog.index[share.queue, share.host]], resource))
            for name in names
        ]
        if booking.devices:
            self._devices_taken.update(booking.devices)
        self.by_job.setdefault(booking.job.id, {})[booking] = None
        # No reservation waits for one that holds only its place in a route.
        if booking.end == math.inf and not (booking.grant.routing and len(booking.charges) == 1):
            self.endless[booking] = None

    def grant(self, job: Submission, layout: Layout, now: float) -> Grant:
        demand, pe, spec = layout.way.demand, layout.way.pe, job.spec
        picked: Counter[tuple[str, str, str]] = Counter()
        shares: list[Share] = []
        for number, slots in layout.parts:
            instance = self._catalog.instances[number]
            devices = self._pick_devices(instance, demand.amounts, slots, picked, leads=not shares)
            shares.append(Share(instance.queue, instance.host, slots, devices))
        values = self._catalog.instances[layout.parts[0][0]].values
        settings, routed = self._catalog.settings, layout.way.routed
        limits = demand.limits_in(values, (routed and routed.routing.per_host) or shares[0].slots)
        if within := settings.reservation(spec.request.reservation):
            # The master deletes the job when the time is over, but the master may be down.
            limits = replace(limits, hard_time=min(limits.hard_time or math.inf, within.end - now + 1))
        return Grant(
            tuple(shares),
            limits,
            values.rerun if spec.rerunnable is None else spec.rerunnable,
            routed.amounts if routed else demand.amounts,
            spec.project,
            _parallel(pe, demand) if pe else None,
            values.tmpdir,
            checkpointing_for(settings, spec, values),
            values.prolog or settings.cluster.prolog,
            values.epilog or settings.cluster.epilog,
            spec.request.reservation,
            routed.routing if routed else None,
        )

    def _pick_devices(
        self,
        instance: Instance,
        amounts: tuple[Amount, ...],
        slots: int,
        picked: Counter[tuple[str, str, str]],
        *,
        leads: bool,
    ) -> dict[str, tuple[str, ...]]:
        # An empty entry keeps a job that asked for no GPU off the GPUs of other jobs.
        devices: dict[str, tuple[str, ...]] = {GPU: ()} if self._catalog.devices(instance, GPU) else {}
        for amount in amounts:
            if found := self._catalog.devices(instance, amount.resource):
                wanted, chosen = total_of(amount, slots) - amount.per_job * (not leads), list[str]()
                for name, offered in Counter(found[1]).items():
                    key = found[0], amount.resource, name
                    count = max(
                        min(offered - self._devices_taken[key] - picked[key], round(wanted) - len(chosen)), 0
                    )
                    chosen += [name] * count
                    picked[key] += count
                devices[amount.resource] = tuple(chosen)
        return devices


def _parallel(pe: ParallelEnvironment, demand: Demand) -> Parallel:
    procedures = pe.start_proc_args, pe.stop_proc_args
    node_slots = demand.node_slots if demand.request.match else 0
    return Parallel(pe.name, *procedures, pe.control_slaves, pe.job_is_first_task, node_slots)


def checkpointing_for(settings: Settings, spec: JobSpec, queue: QueueValues) -> Checkpointing | None:
    if spec.request.checkpointing is None:
        return None
    found = settings.all(CheckpointEnvironment)[spec.request.checkpointing]
    occasions = spec.checkpoint_occasions or found.when
    interval = max(parse_duration(queue.min_cpu_interval), spec.checkpoint_interval or 0)
    periodic = (PERIODIC in occasions or spec.checkpoint_interval is not None) and 0 < interval < math.inf
    commands = found.ckpt_command, found.migr_command, found.restart_command, found.clean_command
    runs_commands = found.interface in COMMAND_INTERFACES
    return Checkpointing(
        found.name,
        found.ckpt_dir,
        occasions,
        parse_duration(found.command_timeout),
        max(interval, 1) if periodic else None,
        found.signal,
        bool(found.signal) and not runs_commands,
        *(commands if runs_commands else ()),
    )
