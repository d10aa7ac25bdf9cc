"""Checks of certificates and versions."""

import time
from collections.abc import Iterator

from gridherd import __version__
from gridherd.master.doctor.snapshot import Snapshot, ok, warning
from gridherd.model.api.findings import Finding

# A certificate is renewed with 30 days left, so by now that has failed many times.
SOON = 14 * 86400


def certificates(snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.authority_until is None:
        return
    yield ok("certificates", f"the authority's is good until {_date(snapshot.authority_until)}")
    for member in snapshot.members:
        if member.certified_until and member.certified_until < time.time() + SOON:
            yield warning(
                f"certificate {member.name}",
                f"it was not renewed, and ends on {_date(member.certified_until)}",
                "see that host's execd.log; it renews when it reaches the master",
            )


def versions(snapshot: Snapshot) -> Iterator[Finding]:
    """A host that is refused for its version is closed, and reported with the hosts."""
    others: dict[str, list[str]] = {}
    for host in snapshot.hosts:
        if host.version not in (None, __version__):
            others.setdefault(str(host.version), []).append(host.name)
    for version, names in sorted(others.items()):
        listed = ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
        yield warning(
            "versions",
            f"gridherd {version} on {listed} works with the master's {__version__}",
            "upgrade the older, then run `gridherd down` and `gridherd up` there; jobs carry on",
        )
    if snapshot.members and not others:
        yield ok("versions", f"all linked hosts run {__version__}")


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
