"""Checks of the master, the hosts and the routes."""

import os
from collections.abc import Iterator

from gridherd import __version__
from gridherd.master.doctor.snapshot import Snapshot, failed, ok, warning
from gridherd.model.api.findings import Finding
from gridherd.model.settings import Route
from gridherd.wire.locks import host_name


def master(snapshot: Snapshot) -> Iterator[Finding]:
    yield ok("master", f"gridherd {__version__} on {host_name()}, pid {os.getpid()}")


def hosts(snapshot: Snapshot) -> Iterator[Finding]:
    """A host that is down fails the cluster only if nothing else takes jobs."""
    working = [host for host in snapshot.hosts if host.pid and not host.why_closed]
    has_other = working or any(not route.why_closed for route in snapshot.routes)
    if working:
        slots = sum(host.slots for host in working)
        yield ok("hosts", f"{len(working)} of {len(snapshot.hosts)} take jobs, with {slots} slots")
    elif not (snapshot.hosts or snapshot.routes):
        yield failed("hosts", "there is no host and no route", "run `gridherd up`")
    for host in snapshot.hosts:
        if host.why_closed or not host.pid:
            advice = "see its execd.log" if host.pid else "run `gridherd up` there"
            say = warning if has_other else failed
            yield say(f"host {host.name}", host.why_closed or "its execd is not connected", advice)


def containment(snapshot: Snapshot) -> Iterator[Finding]:
    """One line for each set of like hosts."""
    alike: dict[tuple[str, ...] | None, list[str]] = {}
    for name, features in sorted(snapshot.cgroups.items()):
        alike.setdefault(features, []).append(name)
    for features, names in alike.items():
        means = "a subreaper" if features is None else f"a cgroup ({', '.join(features)})"
        sampled = "" if "memory" in (features or ()) else ", with sampled memory"
        yield ok("containment", f"{means} for each job{sampled}, on {', '.join(names)}")


def routes(snapshot: Snapshot) -> Iterator[Finding]:
    """Each route's own process asks its engine, and closes the route if the version is too old."""
    for route in snapshot.routes:
        check, least = f"route {route.name}", snapshot.settings.all(Route)[route.name].min_version
        if route.why_closed:
            advice = (
                f"check the engine, and `bin`, `config` and `min_version` in [route.{route.name}];"
                f" see routes/{route.name}/route.log"
            )
            yield failed(check, route.why_closed, advice)
        else:
            yield ok(check, f"{route.engine} {route.version}" + f", and min_version is {least}" * bool(least))
