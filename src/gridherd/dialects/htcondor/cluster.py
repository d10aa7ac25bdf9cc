"""A cluster's ads as the job that holds them."""

import re
from contextlib import suppress
from posixpath import basename

from gridherd.classad import Value, parse
from gridherd.dialects.htcondor.quoting import arguments_in
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.matching import PARALLEL_ENVIRONMENT
from gridherd.model.condor.procs import Universe
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import JobSpec, Origin, Request
from gridherd.model.tasks import TaskRange

# For `Always`, `Complete`, `Error` and `Start`.
_MAIL_EVENTS: dict[Value | None, str] = {1: "ea", 2: "e", 3: "a", 4: "b"}


def spec_of(ads: ProcAds, origin: Origin) -> JobSpec:
    """Raises `Refused`."""
    ads.check_readable()

    def value(name: str) -> Value | None:
        return parse(text).constant if (text := ads.text(name, 0)) else None

    def string(name: str) -> str:
        return found if isinstance(found := value(name), str) else ""

    if (universe := value("JobUniverse") or Universe.VANILLA) not in list(Universe):
        raise Refused(Refusal.AD, "only the vanilla, parallel, local and scheduler universes are supported")
    arguments: tuple[str, ...] = ()
    # They are only shown. Bad ones hold the proc when it starts.
    with suppress(ValueError):
        arguments = tuple(arguments_in(string))
    most_running = value("JobMaterializeLimit")
    name = string("JobBatchName") or basename(string("Cmd")) or "job"
    return JobSpec(
        "".join(c if c.isprintable() else "_" for c in re.sub(r"[/:\s]", "_", name[:50])),
        string("Cmd"),
        arguments,
        through_shell=False,
        directory=string("Iwd") or None,
        array=TaskRange(1, ads.count) if ads.count > 1 else None,
        max_running=most_running if isinstance(most_running, int) and 0 < most_running < ads.count else None,
        request=Request(pe=PARALLEL_ENVIRONMENT if universe == Universe.PARALLEL else None),
        rerunnable=True,
        account=string("AccountingGroup") or None,
        origin=origin,
        mail_events=_MAIL_EVENTS.get(value("JobNotification"), ""),
        mail_to=tuple(string("NotifyUser").replace(",", " ").split()),
        ads=ads,
    )
